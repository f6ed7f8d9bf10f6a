"""A file scope, in the terms that a sandbox has: whole files and folders."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hooks_registry.facts.scope import Area, FileScope


@dataclass(frozen=True)
class Reach:
    """The files and folders that a sandbox mounts as readable or writable."""

    workspace: Path
    readable: list[Path]
    writable: list[Path]
    # Readable or writable globs, which Bash does not get, since a mount cannot express them.
    left_out: list[str]

    @classmethod
    def of(cls, scope: FileScope) -> "Reach":
        writable = outermost(_whole(scope, scope.writable))
        readable = outermost(_whole(scope, scope.readable) + writable)
        left_out = [
            area.pattern
            for areas, covered in ((scope.readable, readable), (scope.writable, writable))
            for area in areas
            if not _is_whole(area) and not is_under(area.root, covered)
        ]
        return cls(scope.workspace, readable, writable, list(dict.fromkeys(left_out)))

    @property
    def reads_workspace(self) -> bool:
        return is_under(self.workspace, self.readable)

    @property
    def writes_workspace(self) -> bool:
        return is_under(self.workspace, self.writable)

    def in_workspace(self, paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if path.is_relative_to(self.workspace)]


def is_under(path: str | Path, folders: Iterable[str | Path]) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in folders)


def is_closed(scope: FileScope, path: Path) -> bool:
    """Whether `path` is denied or protected, which opening it must not undo."""
    return scope.is_protected(str(path)) or scope.is_denied(str(path))


def _is_whole(area: Area) -> bool:
    return area.glob in {"", "*", "**/*"}


def _whole(scope: FileScope, areas: Iterable[Area]) -> list[Path]:
    # A root that is a link opens nothing: a mount would follow it.
    roots = [Path(area.root) for area in areas if _is_whole(area)]
    roots = [root for root in roots if str(root) == os.path.realpath(root)]
    # A protected folder around the workspace still gives the workspace.
    roots += [scope.workspace] if is_under(scope.workspace, roots) else []
    return [root for root in roots if not is_closed(scope, root)]


def outermost(paths: list[Path]) -> list[Path]:
    return [path for path in dict.fromkeys(paths) if not set(path.parents) & set(paths)]
