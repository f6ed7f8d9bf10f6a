"""Areas of a file scope, in the two glob dialects that the CLI and git read."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import bracex

from hooks_registry.scope import Area, FileScope


def sandbox_path(path: str | Path) -> str:
    """A path for the sandbox's lists, which would take a bracket in it for a glob."""
    return re.sub(r"[\[*?]", r"[\g<0>]", str(path))


def sandbox_patterns(areas: Iterable[Area]) -> list[str]:
    return [_join(sandbox_path(area.root), glob) for area in areas for glob in _globs(area)]


def search_rules(scope: FileScope) -> list[str]:
    """Deny rules, which make Grep and Glob leave files out of a search over their folder."""
    searched = [area.root for area in (*scope.readable, *scope.writable)]
    protected = [
        Area(str(folder))
        for folder in scope.protected
        if any(map(folder.is_relative_to, searched)) and not scope.workspace.is_relative_to(folder)
    ]
    return [
        f"Read(/{_join(_gitignore_path(area.root), glob)})"
        for area in (*scope.denied, *protected)
        for glob in _globs(area)
    ]


def git_ignores(scope: FileScope) -> list[str]:
    """The denied areas, relative to the workspace: git cannot add what is mounted over them."""
    return [
        _join(_gitignore_path("/" / Path(area.root).relative_to(scope.workspace)), glob)
        for area in scope.denied
        if Path(area.root).is_relative_to(scope.workspace)
        for glob in _globs(area)
    ]


def _globs(area: Area) -> list[str]:
    # Neither dialect has braces.
    return bracex.expand(area.glob) if area.glob else [""]


def _join(root: str, glob: str) -> str:
    return os.path.join(root, glob) if glob else root


def _gitignore_path(path: str | Path) -> str:
    return re.sub(r"[\[\]*?\\]", r"\\\g<0>", str(path))
