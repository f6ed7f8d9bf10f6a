import socket
import threading
from pathlib import Path

import pytest

from hooks_registry.errors import HookboardError
from sessions.specs.workspace import Workspace
from sessions.workspaces.sources import fill_workspace, trust
from tests.support.git_server import serving


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"


@pytest.fixture
def fill(tmp_path, target):
    """Fills `target`. The folder for the credential has an awkward name on purpose."""

    def fill(secret=None, protected=(), abandoned=None, root=tmp_path, **workspace):
        def allowed_folder(path):
            if not Path(path).resolve().is_relative_to(root):
                raise HookboardError(f"{path} is not under a root.")
            return Path(path).resolve()

        scratch = tmp_path / "it's 100%d scratch"
        try:
            return fill_workspace(
                Workspace(**workspace, credential=secret and "GIT_SECRET"),
                target=target,
                secrets={"GIT_SECRET": secret} if secret else {},
                scratch=scratch,
                protected=protected,
                allowed_folder=allowed_folder,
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


@pytest.fixture
def private_server(git_server):
    """Serves the same repositories on another port."""
    with serving(git_server.folder) as server:
        yield server


@pytest.fixture
def public_server(git_server, monkeypatch):
    """Serves the same repositories at an address that counts as public.

    Only the check resolves its name to that address: curl takes *.localhost for 127.0.0.1.
    """
    resolve = socket.getaddrinfo

    def resolving(host, *others, **options):
        return resolve("127.0.0.2" if host == b"forge.localhost" else host, *others, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolving)
    monkeypatch.setattr(trust, "is_private", lambda address: str(address) != "127.0.0.2")
    with serving(git_server.folder, "127.0.0.2") as server:
        server.url = server.storage = f"http://forge.localhost:{server.server_port}"
        yield server
