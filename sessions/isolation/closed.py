"""Adds the files that hooks close to a session's file scope."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from hooks_registry.facts.scope import Area, FileScope, within
from hooks_registry.links import Link

_MAX_INDEX_BYTES = 64 * 2**20


def with_closed_files(scope: FileScope, links: Iterable[Link]) -> FileScope:
    """The scope for the sandbox, with the files that the hooks close.

    The file scope gate must not get it, or it would deny these files in the hooks' place.
    """
    closed = [link.closes() for link in links if link.closes and not link.observe]
    off_limits = [path for one in closed for path in one.off_limits if _in_reach(scope, path)]
    read_only = [path for one in closed for path in one.read_only if _in_reach(scope, path)]
    # In the CLI's sandbox git fails on a tracked file that is hidden. A box sees to that itself.
    index = _git_index(scope.workspace) if off_limits and not scope.box else b""
    tracked = [path for path in off_limits if _is_tracked(path, scope.workspace, index)]
    return replace(
        scope,
        hidden=tuple(Area(path) for path in off_limits if path not in tracked),
        unsearched=tuple(map(Area, off_limits)),
        read_only=tuple(map(Area, [*read_only, *tracked])),
    )


def _in_reach(scope: FileScope, path: str) -> bool:
    """Whether the sandbox shows `path` at all. Mounting over any other would reveal it."""
    roots = [area.root for area in (*scope.readable, *scope.writable)]
    roots += scope.box.readable if scope.box else ()
    return (
        any(within(path, root) or within(root, path) for root in roots)
        and not scope.is_protected(path)
        and not scope.is_denied(path)
    )


def _git_index(workspace: Path) -> bytes:
    """The raw index. Running git here would obey configuration that an agent may have left."""
    index = workspace / ".git" / "index"
    with contextlib.suppress(OSError):
        if index.is_file() and index.stat().st_size <= _MAX_INDEX_BYTES:
            return index.read_bytes()
    return b""


def _is_tracked(path: str, workspace: Path, index: bytes) -> bool:
    """Whether the index has an entry for `path`: the name's length, the name and a NUL."""
    name = os.fsencode(path.removeprefix(f"{workspace}/"))
    if os.path.isdir(path):
        return False
    return len(name).to_bytes(2, "big") + name + b"\0" in index
