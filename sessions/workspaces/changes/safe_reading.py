"""Reading a workspace's file without following a link or waiting on a pipe. Raises OSError."""

import hashlib
import os
import re

from sessions.isolation.no_follow import folder_of, open_plain_file
from sessions.workspaces.changes import size_limits
from sessions.workspaces.sources.lfs import POINTER, POINTER_BYTES


def read(root: str, path: str, *, link: bool = False, limit: int = size_limits.FILE_BYTES) -> bytes:
    """A file's content or, with `link`, where a link points."""
    if link:
        with folder_of(root, path) as (at, name):
            return os.fsencode(os.readlink(name, dir_fd=at))
    with open_plain_file(root, path, limit) as (file, size):
        return file.read(size)


def content_id(root: str, path: str, *, limit: int) -> tuple[str, int]:
    """The SHA-256 and size of a file or, if it is a Git LFS pointer, of what it stands for."""
    with open_plain_file(root, path, limit) as (file, size):
        if pointer := re.fullmatch(POINTER, file.read(POINTER_BYTES)):
            return pointer[1].decode(), int(pointer[2])
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest(), size
