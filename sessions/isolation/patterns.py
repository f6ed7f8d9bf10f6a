"""Areas of a file scope, in the patterns that the CLI, git and a box read."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import bracex
from wcmatch import glob as wildcards

from hooks_registry.facts.scope import Area, FileScope

_FLAGS = wildcards.GLOBSTAR | wildcards.DOTGLOB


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


def denied_globs(
    areas: Iterable[Area], left_out: list[str]
) -> list[tuple[str, list[str], int, list[str]]]:
    """For each folder that a box must search: regular expressions, and how deep they reach."""
    by_root: dict[str, list[str]] = {}
    for area in areas:
        if area.is_glob:
            by_root.setdefault(area.root, []).extend(_globs(area))
    searches = []
    for root, globs in by_root.items():
        names = [one.removesuffix("/**") for one in globs]
        expressions, _ = wildcards.translate(names, flags=_FLAGS, limit=0)
        depth = max(sys.maxsize if "**" in one else one.count("/") for one in globs)
        searches.append((root, expressions, depth, left_out))
    return searches


def git_ignores(scope: FileScope) -> list[str]:
    """Ignore patterns for the workspace's closed files, since git cannot add their mounts."""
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
