import secrets
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dashboard import installation


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOOKBOARD_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


def test_the_data_folder_and_its_keys_are_private(folder):
    folder.mkdir(mode=0o755)
    installation.stored_key(installation.make_data_dir() / "a.key", secrets.token_hex)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert stat.S_IMODE((folder / "a.key").stat().st_mode) == 0o600


def test_racing_starts_agree_on_one_key(tmp_path):
    with ThreadPoolExecutor(16) as pool:
        keys = set(
            pool.map(installation.stored_key, [tmp_path / "k"] * 16, [secrets.token_hex] * 16)
        )
    assert keys == {(tmp_path / "k").read_text().strip()}
    assert [file.name for file in tmp_path.iterdir()] == ["k"]


@pytest.mark.parametrize("typed", ["/a:/b c", "/a,/b c", " /a/ , /b c ,"])
def test_workspace_roots_take_colons_or_commas(monkeypatch, typed):
    monkeypatch.setenv("HOOKBOARD_WORKSPACE_ROOTS", typed)
    assert installation.workspace_roots() == [Path("/a"), Path("/b c")]


def test_state_kept_outside_the_data_folder_is_protected_too(folder, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "sqlite:////srv/hookboard.db")
    monkeypatch.setenv("REDIS_URL", "unix:///srv/redis.sock?db=2")
    elsewhere = {Path("/srv", name) for name in ("hookboard.db", "hookboard.db-wal", "redis.sock")}
    assert set(installation.protected_paths()) >= {folder, *elsewhere}
    assert Path("/srv") not in installation.protected_paths()


def test_a_long_data_folder_gets_a_short_protected_socket(monkeypatch, tmp_path):
    monkeypatch.setenv("HOOKBOARD_DATA_DIR", str(tmp_path / ("long" * 30)))
    socket = installation.private_redis_socket(installation.data_dir())
    assert len(str(socket)) <= installation.LONGEST_SOCKET_PATH
    assert socket.parent in installation.protected_paths()


def test_a_postgres_url_can_name_a_socket_folder(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://hookboard@%2Frun%2Fpostgresql/hookboard")
    assert installation.database()["HOST"] == "/run/postgresql"
