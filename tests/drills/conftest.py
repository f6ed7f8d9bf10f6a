import sys

import pytest

from sessions.scripted.server import ScriptedModel
from tests.drills.cluster import Cluster, Postgresql, Sqlite


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def cluster(request, tmp_path_factory):
    """With no worker yet. A drill puts back what it has broken."""
    if sys.platform != "linux":
        pytest.skip("The drills need Linux, to limit other processes and to see them die.")
    folder = tmp_path_factory.mktemp("cluster")
    if request.param == "sqlite":
        database = Sqlite(folder)
    else:
        database = Postgresql(request.getfixturevalue("own_postgres"))
    with ScriptedModel(record=True) as model:
        cluster = Cluster(folder, model, database)
        try:
            yield cluster.start()
        finally:
            cluster.close()
