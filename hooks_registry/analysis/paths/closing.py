"""Finds the files on disk that a hook covers, since a sandbox needs their paths, not patterns."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import PurePath

import bracex

from hooks_registry.analysis.paths.path_lists import PathList
from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import KERNEL_FOLDERS, Area, longest_literal, within

MAX_SEEN = 2_000_000
MAX_CLOSED = 10_000
"""The most paths that a hook may close. Each becomes a mount in the sandbox."""

NOT_THE_PROJECTS = {".git", "node_modules", "site-packages", "__pycache__"}


def find_covered(
    workspace: str,
    lists: Sequence[PathList],
    covers: Callable[[str], object],
    exceptions: Sequence[PathList] = (),
) -> tuple[str, ...]:
    """The outermost real paths that `covers` accepts. It raises rather than miss one.

    `covers` must accept exactly the paths that match `lists`, apart from some that match
    `exceptions`.
    """
    if not any(lists):
        return ()
    places = [place for entries in lists for place in entries.places()]
    # An entry such as /**/.env starts above the workspace, and the whole disk is too much.
    starts = {workspace, *(place for place in places if not within(workspace, place))}
    found = _CoveredPathSearch(starts, covers, _Names(lists), _Names(exceptions)).run()
    return tuple(sorted(p for p in found if found.isdisjoint(map(str, PurePath(p).parents))))


class _Names:
    """The file names at which a list's entries can start to match. Others are not tested."""

    def __init__(self, lists: Iterable[PathList]) -> None:
        self._whole: set[str] = set()
        parts: set[str] = set()
        for area in (area for entries in lists for area in entries.areas):
            for name, is_whole in _last_names(area):
                (self._whole if is_whole else parts).add(name)
        self._part = re.compile("|".join(map(re.escape, parts)) if parts else "(?!)")
        self.is_empty = not (self._whole or parts)

    def __contains__(self, name: str) -> bool:
        return (name := name.lower()) in self._whole or self._part.search(name) is not None


def _last_names(area: Area) -> Iterator[tuple[str, bool]]:
    """Literal text in the last name of an area's paths, and whether it is the whole name."""
    if not area.glob:
        yield os.path.basename(area.root).lower(), True
        return
    for glob in bracex.iexpand(area.glob, keep_escapes=True):
        name = os.path.basename(glob)
        yield (literal := longest_literal(name)), bool(name) and literal == name.lower()


class _CoveredPathSearch:
    def __init__(
        self, starts: set[str], covers: Callable[[str], object], listed: _Names, excepted: _Names
    ) -> None:
        self._starts, self._covers, self._listed, self._excepted = starts, covers, listed, excepted
        self._found: set[str] = set()
        self._seen = 0

    def run(self) -> set[str]:
        pending, judged = sorted(self._starts), set[str]()
        while pending:
            if (path := pending.pop()) in judged or not os.path.exists(path):
                continue
            judged.add(path)
            if not self._covers(path):
                if path in self._starts or os.path.basename(path) not in NOT_THE_PROJECTS:
                    pending += self._below(path, self._listed, NOT_THE_PROJECTS, self._starts)
            elif (real := os.path.realpath(path)) != path:
                # A link named .env must not close the example, or a folder, that it leads to.
                pending += [real] if self._covers(real) else []
            elif self._holds_an_exception(path):
                pending += (entry.path for entry in self._entries(path))
            else:
                self._close(path)
        return self._found

    def _holds_an_exception(self, folder: str) -> bool:
        pending = [] if self._excepted.is_empty else [folder]
        while pending:
            for path in self._below(pending.pop(), self._excepted):
                if not self._covers(path):
                    return True
                pending.append(path)
        return False

    def _below(
        self, top: str, names: _Names, skipped: Collection[str] = (), ends: Collection[str] = ()
    ) -> Iterator[str]:
        """The outermost paths in `top` that have one of `names`, outside `skipped` and `ends`."""
        folders = [top] if os.path.isdir(top) and not os.path.islink(top) else []
        while folders:
            for entry in self._entries(folders.pop()):
                if entry.name in names:
                    yield entry.path
                elif entry.is_dir(follow_symlinks=False) and entry.name not in skipped:
                    folders += [] if entry.path in ends else [entry.path]

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        if folder in KERNEL_FOLDERS:
            return []
        try:
            # Listing a folder needs no right to enter it, but judging its files does.
            os.stat(f"{folder}/.")
            with os.scandir(folder) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except PermissionError:
            # It may hold anything, and a command could give itself the permission later.
            self._close(os.path.realpath(folder))
            return []
        except OSError as error:
            raise HookboardError(
                f"The search for files that hooks close failed in {folder:.300}: {error.strerror}."
            ) from None
        self._seen += len(entries)
        if self._seen > MAX_SEEN:
            raise HookboardError(
                f"The search for files that hooks close passed {MAX_SEEN:,} names, in {folder}, "
                "so some might stay open. Use a smaller workspace, or narrow the hook's paths."
            )
        return entries

    def _close(self, path: str) -> None:
        self._found.add(path)
        if len(self._found) > MAX_CLOSED:
            raise HookboardError(
                f"A hook closes more than {MAX_CLOSED:,} files, such as {path}, which is too many "
                "for the sandbox. List their folder in the hook instead, or make it an exception."
            )
