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


def search_rules(areas: Iterable[Area]) -> list[str]:
    """Deny rules, which make Grep and Glob leave files out of a search over their folder."""
    return [
        f"Read(/{_join(gitignore_path(area.root), glob)})"
        for area in areas
        for glob in _globs(area)
    ]


def git_ignores(scope: FileScope) -> list[str]:
    """What is closed, relative to the workspace: git cannot add what is mounted over them."""
    return [
        _join(gitignore_path("/" / Path(area.root).relative_to(scope.workspace)), glob)
        for area in (
            *scope.denied,
            *scope.hidden,
            *(Area(str(folder)) for folder in scope.protected),
        )
        if scope.workspace in Path(area.pattern).parents
        for glob in _globs(area)
    ]


def _globs(area: Area) -> list[str]:
    # Neither dialect has braces.
    return bracex.expand(area.glob) if area.glob else [""]


def _join(root: str, glob: str) -> str:
    return os.path.join(root, glob) if glob else root


def gitignore_path(path: str | Path) -> str:
    return re.sub(r"[\[\]*?\\]", r"\\\g<0>", str(path))
