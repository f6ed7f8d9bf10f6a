"""Finds the files that a hook covers. A sandbox knows no exceptions, so it gets them by name."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice

from hooks_registry.paths.entries import Entries
from hooks_registry.scope import within

MAX_SEEN = 100_000
MAX_CLOSED = 200
"""Each is a mount in every command, and a part of the agent CLI's command line."""

NOT_THE_PROJECTS = {".git", "node_modules", "site-packages", "__pycache__"}
_NEVER_SEARCHED = ("/proc", "/sys", "/dev")
_MAX_IN_FOLDER = 5000


def find_covered(
    workspace: str, lists: Sequence[Entries], covers: Callable[[str], object]
) -> tuple[str, ...]:
    """The real paths that `covers` accepts, where `lists` lead, the shallowest first."""
    if not any(lists):
        return ()
    places = [place for entries in lists for place in entries.places()]
    # An entry such as /**/.env starts above the workspace, and the whole disk is too much.
    folders = [workspace, *(place for place in places if not within(workspace, place))]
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
        elif os.path.basename(path) not in NOT_THE_PROJECTS:
            pending += _children(path)
    return tuple(found)


def _has_no_exception(path: str, covers: Callable[[str], object]) -> bool:
    inside = (os.path.join(top, name) for top, _, names in os.walk(path) for name in names)
    return all(map(covers, islice(inside, _MAX_IN_FOLDER)))


def _children(folder: str) -> list[str]:
    if os.path.islink(folder) or any(within(folder, never) for never in _NEVER_SEARCHED):
        return []
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []
