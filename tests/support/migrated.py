"""An empty, migrated SQLite database to copy, since migrating costs seconds of processor time."""

import fcntl
import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest


def _fingerprint(root):
    parts = [sqlite3.sqlite_version, version("django"), version("django-axes")]
    for package in ("dashboard", "sessions", "hooks_registry"):
        parts += map(Path.read_text, sorted((root / package).rglob("migrations/*.py")))
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


@pytest.fixture(scope="session")
def migrated_database(pytestconfig, tmp_path_factory):
    """Its path. It stays in .pytest_cache/ until a migration changes, or `--cache-clear`."""
    cache = getattr(pytestconfig, "cache", None)  # Absent under `-p no:cacheprovider`.
    folder = cache.mkdir("migrated") if cache else tmp_path_factory.mktemp("migrated")
    database = folder / f"{_fingerprint(pytestconfig.rootpath)}.db"
    with (folder / "lock").open("w") as lock, tempfile.TemporaryDirectory() as data_dir:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not database.exists():
            # `export` migrates as every command does, and stores nothing.
            subprocess.run(
                [sys.executable, "-m", "dashboard", "export"],
                env={**os.environ, "HOOKBOARD_DATA_DIR": data_dir},
                stdout=subprocess.DEVNULL,
                check=True,
            )
            Path(shutil.copy(Path(data_dir, "hookboard.db"), folder / "draft")).rename(database)
    return database
