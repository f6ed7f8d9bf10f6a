"""The temporary changes that boxes make to a workspace: placeholders and skip-worktree bits.

A placeholder stands in for a protected path that is absent, since only what exists can be mounted
on.
"""

import fcntl
import os

PLACEHOLDER, SKIPPED = "placeholder", "skipped"


class Ledger:
    """A file in which a workspace's boxes list their changes. The last box to end undoes them."""

    def __init__(self, file: int) -> None:
        """Every box on the workspace holds a shared lock on `file`."""
        self.file = file

    def add(self, kind: str, paths: list[str]) -> None:
        os.write(self.file, os.fsencode("".join(f"{kind} {path}\0" for path in paths)))

    def entries_if_last(self) -> list[list[str]]:
        """Each change's kind and path, newest first. Empty while another box is running."""
        fcntl.flock(self.file, fcntl.LOCK_UN)
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return []
        text = os.fsdecode(os.pread(self.file, os.fstat(self.file).st_size, 0))
        return [entry.split(" ", 1) for entry in reversed(text.split("\0")) if entry]

    def clear(self) -> None:
        os.ftruncate(self.file, 0)


def _content(path: str) -> bytes:
    # Git stops at an empty `commondir`. This one names the folder that git uses without it.
    return b".\n" if path.endswith("/commondir") else b""


def make_placeholder(path: str, ledger: Ledger) -> None:
    """Create an empty stand-in for an absent path: a folder if `path` ends in a slash."""
    name = path.rstrip("/")
    if os.path.lexists(name):
        return
    make_placeholder(os.path.dirname(name) + "/", ledger)
    if not os.access(os.path.dirname(name), os.W_OK) or not os.path.isdir(os.path.dirname(name)):
        return
    ledger.add(PLACEHOLDER, [name])
    try:
        if name != path:
            os.mkdir(name)
        else:
            with open(name, "xb") as file:
                file.write(_content(name))
        os.utime(name, (0, 0))
    except FileExistsError:  # Another box was quicker.
        return


def is_placeholder(path: str) -> bool:
    status = os.lstat(path)
    return status.st_mtime == 0 and (os.path.isdir(path) or status.st_size == len(_content(path)))


def remove_placeholder(path: str) -> None:
    """Remove a placeholder, unless someone has put something in it since."""
    try:
        if os.path.isdir(path):
            os.rmdir(path)
        elif is_placeholder(path):
            os.unlink(path)
    except OSError:
        return
