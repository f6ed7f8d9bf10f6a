"""Opens files in folders that an agent can write, without following any link. Raises OSError."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader


@contextmanager
def folder_of(root: str, path: str) -> Iterator[tuple[int, str]]:
    """Yields a descriptor of the folder that holds `path`, and the last name in `path`."""
    *folders, name = path.split("/")
    at = os.open(root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        for folder in folders:
            above, at = at, os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=at)
            os.close(above)
        yield at, name
    finally:
        os.close(at)


@contextmanager
def open_plain_file(
    root: str, path: str, limit: int = sys.maxsize
) -> Iterator[tuple[BufferedReader, int]]:
    """Yields the file at `path` under `root`, and its size. It never waits on a pipe."""
    with folder_of(root, path) as (at, name):
        opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=at)
    try:
        status = os.fstat(opened)
        if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
            raise OSError(f"{path} is not a file of at most {limit} bytes.")
        with open(opened, "rb", closefd=False) as file:
            yield file, status.st_size
    finally:
        os.close(opened)
