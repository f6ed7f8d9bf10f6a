"""Lists of paths and globs, in the manner of a .gitignore file."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from hooks_registry.facts.disk import machine
from hooks_registry.facts.scope import (
    Area,
    areas,
    meant_paths,
    split_glob,
    with_plain_brackets,
    within,
)

IsFolder = Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class _Entry:
    text: str
    anchor: Literal["anywhere", "home", "fixed"]
    areas: tuple[Area, ...]
    only_folders: bool


class PathList:
    """Paths and globs to match. A bare name matches in any folder; a folder covers its files."""

    def __init__(self, texts: Iterable[str], workspace: Path, *, forbidding: bool = True) -> None:
        self.workspace = str(workspace)
        self._own_home = machine().resolve(machine().expand("~"))
        texts = meant_paths(texts, forbidding=forbidding)
        self._entries = [_entry(text, workspace, forbidding) for text in texts]
        self.areas = [area for entry in self._entries for area in entry.areas]
        self._needles = [
            (needle, entry) for entry in self._entries for needle in {a.needle for a in entry.areas}
        ]
        self._candidates = lru_cache(4096)(self._matching)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def find(self, path: str, home: str, is_folder: IsFolder) -> str | None:
        """The first entry that covers an absolute, normal path."""
        for entry in self._candidates(path, home):
            parent = os.path.dirname(path)
            if not entry.only_folders or self._holds(entry, parent, home) or is_folder(path):
                return entry.text
        return None

    def places(self) -> Iterator[str]:
        """The fixed parts of the entries, from which a search for matching files can start."""
        for entry in self._entries:
            for area in entry.areas:
                if entry.anchor == "fixed":
                    yield area.root
                elif fixed := split_glob(area.glob.removeprefix("**/"))[0]:
                    yield os.path.join(self._own_home, fixed).rstrip("/")

    def _matching(self, path: str, home: str) -> list[_Entry]:
        lowered = path.lower()
        return [
            e for needle, e in self._needles if needle in lowered and self._holds(e, path, home)
        ]

    def _holds(self, entry: _Entry, path: str, home: str) -> bool:
        spellings = [path]
        if entry.anchor == "home":
            homes = (folder for folder in (home, self._own_home) if within(path, folder))
            spellings = [path.removeprefix(folder.rstrip("/")) for folder in homes]
        elif entry.anchor == "anywhere" and within(path, self.workspace):
            # The folders that the workspace lies in are not the project's.
            spellings = [path.removeprefix(self.workspace)]
        return any(area.holds(spelling) for area in entry.areas for spelling in spellings)


def _entry(text: str, workspace: Path, forbidding: bool) -> _Entry:
    path = text.rstrip("/") or "/"
    only_folders, ignore_case = text.endswith("/"), forbidding and machine().ignores_case()
    if path == "~" or path.startswith("~/"):
        anchor: Literal["anywhere", "home"] = "home"
        glob = path[2:].removesuffix("/**") or "**"
    elif path.startswith("**/") or ("/" not in path and path not in (".", "..")):
        anchor, glob = "anywhere", "**/" + path.removesuffix("/**").removeprefix("**/")
    else:
        fixed = areas([path], workspace, forbidding=forbidding)
        return _Entry(text, "fixed", fixed, only_folders)
    found = tuple(Area("/", one, ignore_case) for one in with_plain_brackets(glob))
    return _Entry(text, anchor, found, only_folders)
