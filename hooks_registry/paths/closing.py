"""Finds the files that a hook covers. A sandbox knows no exceptions, so it gets them by name."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice

from hooks_registry.scope import within

MAX_SEEN = 100_000
MAX_CLOSED = 200
"""Each is a mount in every command, and a part of the agent CLI's command line."""

_NOT_THE_PROJECTS = {".git", "node_modules", "site-packages", "__pycache__"}
_NEVER_SEARCHED = ("/proc", "/sys", "/dev")
_MAX_IN_FOLDER = 5000


def find_covered(folders: Iterable[str], covers: Callable[[str], bool]) -> tuple[str, ...]:
    """The real paths that `covers` accepts, at or under `folders`, the shallowest first."""
    found: dict[str, None] = {}
    pending = deque(dict.fromkeys(filter(os.path.exists, folders)))
    for _ in range(MAX_SEEN):
        if not pending or len(found) >= MAX_CLOSED:
            break
        path = pending.popleft()
        if covers(path) and os.path.exists(path) and _has_no_exception(path, covers):
            real = os.path.realpath(path)
            # A link named .env must not close the example, or a folder, that it leads to.
            if real == path or covers(real):
                found[real] = None
        elif os.path.basename(path) not in _NOT_THE_PROJECTS:
            pending += _children(path)
    return tuple(found)


def _has_no_exception(path: str, covers: Callable[[str], bool]) -> bool:
    inside = (os.path.join(top, name) for top, _, names in os.walk(path) for name in names)
    return all(map(covers, islice(inside, _MAX_IN_FOLDER)))


def _children(folder: str) -> list[str]:
    if os.path.islink(folder) or any(within(folder, never) for never in _NEVER_SEARCHED):
        return []
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []
