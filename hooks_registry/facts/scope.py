"""A spec's file scope, as absolute areas of the disk."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from wcmatch import glob

from hooks_registry.facts.box_view import BoxView
from hooks_registry.facts.disk import machine
from hooks_registry.registry.typed_entries import path_meanings, tidy_path

_MAGIC = re.compile(r"[*?\[{]")
_BRACKETED_NAME = re.compile(r"(?<![^/])\[+[^/\]]+\]+(?![^/.])")
_WILDCARDS = re.compile(r"[\[{].*[\]}]|[*?/\\]", re.DOTALL)
KERNEL_FOLDERS = ("/proc", "/dev", "/sys")
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def split_glob(pattern: str) -> tuple[str, str]:
    """The fixed folders that a pattern starts with, and the rest."""
    magic = _MAGIC.search(pattern)
    if magic is None:
        return pattern, ""
    cut = pattern.rfind("/", 0, magic.start()) + 1
    return pattern[:cut], pattern[cut:]


def longest_literal(pattern: str) -> str:
    """Text, in lower case, that is in every path that a glob matches."""
    return max(_WILDCARDS.split(pattern), key=len).lower()


def meant_paths(entries: Iterable[str], *, forbidding: bool) -> list[str]:
    if forbidding:
        return [meant for entry in entries for meant in path_meanings(entry)]
    return list(map(tidy_path, entries))


def with_plain_brackets(pattern: str) -> list[str]:
    """The glob, and the same with a name such as `[id]` taken as written."""
    plain = _BRACKETED_NAME.sub(lambda name: name[0].replace("[", "[[]"), pattern)
    return list(dict.fromkeys([pattern, plain]))


@dataclass(frozen=True)
class Area:
    """A path with all that lies under it, or every such path that a glob matches."""

    root: str
    glob: str = ""
    """Relative to `root`."""
    ignore_case: bool = False

    @property
    def is_glob(self) -> bool:
        return bool(self.glob)

    @property
    def pattern(self) -> str:
        return os.path.join(self.root, self.glob) if self.glob else self.root

    @property
    def needle(self) -> str:
        """Lower-case text that every path in the area contains, for a quick first test."""
        return longest_literal(self.glob) if self.glob else self.root.rstrip("/").lower()

    @cached_property
    def _matcher(self) -> Any:
        flags = _FLAGS | (glob.IGNORECASE if self.ignore_case else glob.CASE)
        return glob.compile([self.glob, f"{self.glob}/**"], flags=flags)

    def holds(self, path: str) -> bool:
        root = self.root.rstrip("/")
        head, rest = path[: len(root)], path[len(root) :]
        same = head.lower() == root.lower() if self.ignore_case else head == root
        if not same or rest[:1] not in ("", "/"):
            return False
        return not self.glob or bool(self._matcher.match(rest[1:]))


def areas(entries: Iterable[str], workspace: Path, *, forbidding: bool = False) -> tuple[Area, ...]:
    """The areas that entries name. With `forbidding`, each is read as widely as it may be meant."""
    found: list[Area] = []
    ignore_case = forbidding and machine().ignores_case()
    entries = meant_paths(entries, forbidding=forbidding)
    for entry in map(machine().expand, dict.fromkeys(entries)):
        fixed, rest = split_glob(entry.removesuffix("/**").rstrip("/") or "/")
        if forbidding and rest and "/" not in entry.rstrip("/"):
            rest = f"**/{rest}"
        named = os.path.normpath(workspace / fixed)
        real = machine().resolve(named)
        if forbidding:
            roots = [real, named]
        elif within(named, str(workspace)) and not within(real, str(workspace)):
            # A link inside the workspace, which an agent or a clone could plant, opens nothing.
            roots = [named]
        else:
            roots = [real]
        found += [Area(root, "" if rest == "**" else rest, ignore_case) for root in roots]
        # It may be meant as written, like the folder `[id]`.
        if rest and "*" not in entry.removesuffix("/**"):
            found.append(Area(os.path.join(roots[0], rest.removeprefix("**/")), "", ignore_case))
        if "*" in rest:
            found += [Area(roots[0], one, ignore_case) for one in with_plain_brackets(rest)[1:]]
    return tuple(dict.fromkeys(found))


@dataclass(frozen=True)
class FileScope:
    """Which files a run may read and write. The file scope gate and the sandbox both obey it."""

    workspace: Path
    readable: tuple[Area, ...]
    writable: tuple[Area, ...]
    denied: tuple[Area, ...]
    protected: tuple[Path, ...] = ()
    """Never reachable, except for the workspace where it lies inside one of them."""
    tool_results: tuple[Area, ...] = ()
    """The folders of the CLI's saved tool results, which are always readable."""
    hidden: tuple[Area, ...] = ()
    """Closed by a hook, and hidden from sandboxed commands."""
    unsearched: tuple[Area, ...] = ()
    """Closed by a hook, and omitted from searches."""
    read_only: tuple[Area, ...] = ()
    """Closed by a hook to writes by sandboxed commands."""
    box: BoxView | None = None

    @classmethod
    def of(
        cls,
        workspace: str | Path,
        *,
        readable: Iterable[str] = (".",),
        writable: Iterable[str] = (".",),
        denied: Iterable[str] = (),
        protected: Iterable[str | Path] = (),
        tool_results: Iterable[str] = (),
    ) -> "FileScope":
        real = Path(machine().resolve(workspace))
        return cls(
            workspace=real,
            readable=areas(readable, real),
            writable=areas(writable, real),
            denied=areas(denied, real, forbidding=True),
            protected=tuple(Path(machine().resolve(path)) for path in protected),
            tool_results=areas(tool_results, real),
        )

    def is_denied(self, path: str) -> bool:
        lowered = path.lower()
        return any(area.holds(path) for needle, area in self._denied_needles if needle in lowered)

    @cached_property
    def _denied_needles(self) -> list[tuple[str, Area]]:
        return [(area.needle, area) for area in self.denied]

    def box_shows(self, path: str) -> bool:
        """Whether Bash reads a real path because of its box, whatever the spec's `readable`."""
        if self.box is None or any(within(path, folder) for folder in KERNEL_FOLDERS):
            return False
        # A workspace in /opt or /usr/src is read as its spec says, by a search from above too.
        workspace = str(self.workspace)
        meets_workspace = within(path, workspace) or within(workspace, path)
        return any(
            within(path, folder) and not (meets_workspace and within(workspace, folder))
            for folder in (*self.box.readable, self.box.home)
        )

    def is_protected(self, path: str, *, but_home: bool = False) -> bool:
        """With `but_home`, a box's home is excepted in the same way as the workspace."""
        own = [str(self.workspace), *([self.box.home] if self.box and but_home else [])]
        around = [folder for folder in own if within(path, folder)]
        return any(
            area.holds(path) and not any(o != area.root and within(o, area.root) for o in around)
            for area in self._protected_areas
        )

    @cached_property
    def _protected_areas(self) -> list[Area]:
        ignore_case = machine().ignores_case()
        return [Area(str(folder), "", ignore_case) for folder in self.protected]

    def shown(self, path: str) -> str:
        """The path as a reason names it: relative, where it is in the workspace."""
        workspace = str(self.workspace)
        return path[len(workspace) :].lstrip("/") or "." if within(path, workspace) else path
