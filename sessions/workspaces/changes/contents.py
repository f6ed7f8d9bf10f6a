"""The contents of starting points, each kept once in a data folder under its git blob id."""

import fcntl
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from sessions.workspaces.changes.git_store import blob_id

_BLOB_ID = re.compile(rb'"([0-9a-f]{40})"')


def contents_folder() -> Path:
    return Path(settings.DATA_DIR, "contents")


def _file(blob: str) -> Path:
    return contents_folder() / f"{blob[:2]}/{blob[2:]}"


@contextmanager
def _locked(how: int) -> Iterator[None]:
    contents_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with (contents_folder() / "lock").open("a") as lock:
        fcntl.flock(lock, how)
        yield


@contextmanager
def adding() -> Iterator[None]:
    """Hold off `sweep`, from the first `keep` until the starting point is saved."""
    with _locked(fcntl.LOCK_SH):
        yield


def keep(content: bytes) -> str:
    blob = blob_id(content)
    # Checked, or a file that a power cut has damaged would spoil every later run too.
    if stored(blob) != content:
        file = _file(blob)
        file.parent.mkdir(exist_ok=True)
        opened, draft = tempfile.mkstemp(dir=file.parent)
        with open(opened, "wb") as writing:
            writing.write(zlib.compress(content, 1))
        os.replace(draft, file)
    return blob


def stored(blob: str) -> bytes | None:
    with suppress(FileNotFoundError, zlib.error):
        return zlib.decompress(_file(blob).read_bytes())
    return None


def request_sweep() -> None:
    """Note on disk that a starting point was removed, so that the next `sweep` does its work."""
    with suppress(FileNotFoundError):
        (contents_folder() / "sweep").touch()


def sweep() -> None:
    """Delete the contents that no starting point uses, unless one is being taken right now."""
    request = contents_folder() / "sweep"
    if not request.exists():
        return
    named: set[bytes] = set()
    seen: set[tuple[Path, int]] = set()

    def read_starts() -> None:
        for start in Path(settings.DATA_DIR, "starts").glob("*/*.json"):
            with suppress(FileNotFoundError):
                if (version := (start, start.stat().st_mtime_ns)) not in seen:
                    named.update(_BLOB_ID.findall(start.read_bytes()))
                    seen.add(version)

    request.unlink(missing_ok=True)  # First, so that a request made meanwhile stands.
    try:
        read_starts()  # Most of the work, while new runs need not wait.
        with _locked(fcntl.LOCK_EX | fcntl.LOCK_NB):
            read_starts()
            for file in contents_folder().glob("??/*"):
                if f"{file.parent.name}{file.name}".encode() not in named:
                    file.unlink()
    except OSError as error:
        request_sweep()
        if not isinstance(error, BlockingIOError):
            raise
