"""Reading a workspace's file without following a link or waiting on a pipe. Raises OSError."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader

from sessions.workspaces.changes import size_limits
from sessions.workspaces.sources.lfs import POINTER, POINTER_BYTES


def read(root: str, path: str, *, link: bool = False, limit: int = size_limits.FILE_BYTES) -> bytes:
    """A file's content or, with `link`, where a link points."""
    if link:
        with _folder_of(root, path) as (at, name):
            return os.fsencode(os.readlink(name, dir_fd=at))
    with _opened(root, path, limit) as (file, size):
        return file.read(size)


def content_id(root: str, path: str, *, limit: int) -> tuple[str, int]:
    """The SHA-256 and size of a file or, if it is a Git LFS pointer, of what it stands for."""
    with _opened(root, path, limit) as (file, size):
        if pointer := re.fullmatch(POINTER, file.read(POINTER_BYTES)):
            return pointer[1].decode(), int(pointer[2])
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest(), size


@contextmanager
def _folder_of(root: str, path: str) -> Iterator[tuple[int, str]]:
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
def _opened(root: str, path: str, limit: int) -> Iterator[tuple[BufferedReader, int]]:
    with _folder_of(root, path) as (at, name):
        opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=at)
    try:
        status = os.fstat(opened)
        if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
            raise OSError(f"{path} is not a file of at most {limit} bytes.")
        with open(opened, "rb", closefd=False) as file:
            yield file, status.st_size
    finally:
        os.close(opened)
