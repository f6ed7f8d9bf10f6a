"""Stand-ins for protected names that are absent, since only what exists can be mounted on."""

import os

from .ledger import PLACEHOLDER, Ledger


def _content(path: str) -> bytes:
    # Git stops at an empty `commondir`. This one names the folder that git uses without it.
    return b".\n" if path.endswith("/commondir") else b""


def make(path: str, ledger: Ledger) -> None:
    """A `path` that ends in a slash is a folder."""
    name = path.rstrip("/")
    if os.path.lexists(name):
        return
    make(os.path.dirname(name) + "/", ledger)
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


def remove(path: str) -> None:
    """Unless someone has put something there since."""
    try:
        if os.path.isdir(path):
            os.rmdir(path)
        elif is_placeholder(path):
            os.unlink(path)
    except OSError:
        return
