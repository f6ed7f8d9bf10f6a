"""Layers of mounts, as bubblewrap's arguments."""

import os
from collections.abc import Iterable
from pathlib import Path

READ, WRITE, EMPTY, LINK = "--ro-bind-try", "--bind-try", "--tmpfs", "--symlink"


class Mounts:
    """A deeper layer lies over a shallower one, and a later one replaces another at its path."""

    def __init__(self) -> None:
        self.layers: dict[Path, tuple[str, str]] = {}

    def add(self, kind: str, path: Path, source: Path | str | None = None) -> None:
        self.layers[path] = (kind, str(source or path))

    def add_each(self, kind: str, paths: Iterable[Path]) -> None:
        """Leaves out a mount that would change nothing, since a rename cannot cross one."""
        for path in sorted(paths, key=lambda path: len(path.parts)):
            if self.kind_at(path) not in (kind, WRITE):
                self.add(kind, path)

    def kind_at(self, path: Path) -> str:
        """How the machine's own `path` shows."""
        for place in (path, *path.parents):
            if place in self.layers:
                kind, source = self.layers[place]
                return kind if source == str(place) else EMPTY
        return EMPTY

    def hide(self, folders: Iterable[Path]) -> None:
        for folder in sorted(folders, key=lambda path: len(path.parts)):
            if self.kind_at(folder) != EMPTY and os.path.isdir(folder):
                self.add(EMPTY, folder)

    @property
    def empty_folders(self) -> list[str]:
        return [str(path) for path, (kind, _) in self.layers.items() if kind == EMPTY]

    def arguments(self) -> list[str]:
        words = []
        for path in sorted(self.layers, key=lambda path: len(path.parts)):
            kind, source = self.layers[path]
            words += [kind, str(path)] if kind == EMPTY else [kind, source, str(path)]
        return words
