import threading

import pytest

from sessions.sources import fill_workspace
from sessions.specs.workspace import Workspace


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"


@pytest.fixture
def fill(tmp_path, target):
    """Fills `target`. The folder for the credential has an awkward name on purpose."""

    def fill(secret=None, protected=(), abandoned=None, **workspace):
        scratch = tmp_path / "it's 100%d scratch"
        try:
            return fill_workspace(
                Workspace(**workspace, credential=secret and "GIT_SECRET"),
                target=target,
                secrets={"GIT_SECRET": secret} if secret else {},
                scratch=scratch,
                protected=protected,
                abandoned=abandoned or threading.Event(),
            )
        finally:
            assert list(scratch.glob("*")) == []

    return fill


@pytest.fixture
def files_holding():
    def search(folder, text):
        files = (path for path in folder.rglob("*") if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]

    return search
