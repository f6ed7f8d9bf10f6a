"""`make drill`. Its name keeps it out of `make test`."""

import pytest

from tests.drills.storm import storm

FAULTS = [
    "redis",
    "kill",
    "web",
    "cancel",
    "database",
    "pause",
    "kill",
    "redis",
    "freeze",
    "cancel",
]


@pytest.mark.timeout(1800)
def test_200_runs_over_two_workers_with_faults_injected(cluster):
    for _ in range(2):
        cluster.add_worker(slots=3)
    endings, injected = storm(cluster, runs=200, faults=FAULTS, batch=10)
    print(f"\n{cluster.database.name}: endings {dict(endings)}; faults {dict(injected)}")
