"""Looking through a workspace without following a link or waiting on a pipe."""

import os
import posixpath
import re
import stat
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import Area
from sessions.workspaces.changes import size_limits
from sessions.workspaces.changes.git_store import GitStore
from sessions.workspaces.changes.safe_reading import read
from sessions.workspaces.changes.size_limits import Omission

IsClosed = Callable[[str], bool]
"""Whether a hook closes the file at a path relative to the workspace."""
PLAIN, EXECUTABLE, LINK = 0o100644, 0o100755, 0o120000

_BULK_NAMES = {"node_modules", ".venv", "__pycache__", ".tox", ".nox", ".gradle", ".terraform"}
_BULK_MARKS = {"pyvenv.cfg", "CACHEDIR.TAG"}
_INDEX_BYTES = 256 * size_limits.MIB


class FileStat(NamedTuple):
    """What shows that a file has changed. No write can hide, since nobody can set `ctime`."""

    mode: int
    size: int
    mtime: int
    ctime: int
    inode: int


def folders_of(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        folder = path
        while (folder := folder.rpartition("/")[0]) and folder not in found:
            found.add(folder)
    return found


class FileListing:
    """The files under `root`, by relative path.

    In a dependency or cache folder it lists only tracked files and those in `wanted`. A folder in
    `ordinary` does not become one because the agent puts a CACHEDIR.TAG or the like in it.
    """

    def __init__(
        self,
        root: str,
        store: GitStore,
        *,
        hidden: Sequence[Area],
        is_closed: IsClosed,
        wanted: Iterable[str] = (),
        ordinary: Iterable[str] = (),
    ) -> None:
        self.entries: dict[str, FileStat] = {}
        self.tracked: set[str] = set()
        self.in_bulk: set[str] = set()
        self.closed: set[str] = set()
        """The files that are no entries because a hook closes them."""
        self.omitted: dict[str, Omission] = {}
        self.git_dirs: dict[str, str] = {}
        """Each repository's git directory, by its working folder."""
        self.submodules: dict[str, list[str]] = {}
        """For each submodule, the commit in the index and the one that is checked out."""
        self._root, self._store, self._hidden = root, store, hidden
        self._is_closed = is_closed
        self._wanted = set(wanted)
        self._wanted_folders = folders_of(self._wanted)
        self._ordinary = {"", *ordinary}
        if os.path.realpath(root) != root or not os.path.isdir(root):
            raise HookboardError("The workspace is gone, or has become a link.")
        waiting = [("", False)]
        while waiting:
            waiting += self._visit(*waiting.pop())
            if len(self.entries) > size_limits.WORKSPACE_FILES:
                raise HookboardError(
                    f"The workspace has over {size_limits.WORKSPACE_FILES:,} files."
                )
        self.omitted = {p: why for p, why in self.omitted.items() if not is_closed(p.rstrip("/"))}

    def hides(self, path: str) -> bool:
        return self._is_denied(path) or self._is_closed(path)

    def _is_denied(self, path: str) -> bool:
        return any(area.holds(f"{self._root}/{path}") for area in self._hidden)

    def _visit(self, folder: str, bulk: bool) -> list[tuple[str, bool]]:
        try:
            with os.scandir(os.path.join(self._root, folder)) as listing:
                items = {item.name: item for item in listing}
        except OSError:
            if not folder:
                raise
            self.omitted[f"{folder}/"] = Omission.UNREADABLE
            return []
        own_name = posixpath.basename(folder)
        marks = {"husky.sh"} if own_name == "_" else _BULK_MARKS
        marked = folder not in self._ordinary and not marks.isdisjoint(items)
        if not bulk and (marked or own_name in _BULK_NAMES):
            bulk, self.omitted[f"{folder}/"] = True, Omission.BULK
        if items.pop(".git", None):
            self._read_index(folder, has_submodules=".gitmodules" in items)
        below = []
        for name, item in items.items():
            path = f"{folder}/{name}" if folder else name
            if bulk and path not in self._wanted and path not in self._wanted_folders:
                continue
            if self._hidden and self._is_denied(path):
                continue
            try:
                status = item.stat(follow_symlinks=False)
            except OSError:
                self.omitted[path] = Omission.UNREADABLE
                continue
            if stat.S_ISDIR(status.st_mode):
                below.append((path, bulk))  # Even a closed one, which may hold an exception.
            elif self._is_closed(path):
                self.closed.add(path)
            elif mode := _git_mode(status.st_mode):
                times = status.st_mtime_ns, status.st_ctime_ns
                self.entries[path] = FileStat(mode, status.st_size, *times, status.st_ino)
                if bulk:
                    self.in_bulk.add(path)
            else:
                self.omitted[path] = Omission.SPECIAL
        return below

    def _read_index(self, folder: str, *, has_submodules: bool) -> None:
        git_dir = posixpath.join(folder, ".git")
        with suppress(OSError):  # In a submodule, .git is a file that names the real one.
            named = os.fsdecode(read(self._root, git_dir, limit=4096)).removeprefix("gitdir:")
            git_dir = posixpath.normpath(posixpath.join(folder, named.strip()))
        if git_dir.split("/")[0] in ("", "..") or "\0" in git_dir:
            return
        self.git_dirs[folder] = git_dir
        if folder in self.submodules:
            with suppress(OSError):
                self.submodules[folder][1] = self._head(git_dir)
        try:
            files = {"index": read(self._root, f"{git_dir}/index", limit=_INDEX_BYTES)}
            for name in os.listdir(os.path.join(self._root, git_dir)):
                # A split index holds the id of its shared part.
                if name.startswith("sharedindex.") and bytes.fromhex(name[12:]) in files["index"]:
                    files[name] = read(self._root, f"{git_dir}/{name}", limit=_INDEX_BYTES)
        except (OSError, ValueError):
            return
        paths = {posixpath.join(folder, p): at for p, at in self._store.tracked(files).items()}
        if has_submodules:
            self.submodules |= {path: [at, at] for path, at in paths.items() if at}
        self.tracked.update(paths)
        self._wanted.update(paths)
        self._wanted_folders |= folders_of(paths)

    def _head(self, git_dir: str) -> str:
        head = os.fsdecode(read(self._root, f"{git_dir}/HEAD", limit=4096)).strip()
        if not (ref := re.fullmatch(r"ref: (refs/(?!.*\.\.)[^\0]+)", head)):
            return head
        with suppress(FileNotFoundError):
            return os.fsdecode(read(self._root, f"{git_dir}/{ref[1]}", limit=4096)).strip()
        packed = os.fsdecode(read(self._root, f"{git_dir}/packed-refs")).splitlines()
        return next((row.partition(" ")[0] for row in packed if row.endswith(f" {ref[1]}")), head)


def _git_mode(mode: int) -> int | None:
    if stat.S_ISREG(mode):
        return EXECUTABLE if mode & stat.S_IXUSR else PLAIN
    return LINK if stat.S_ISLNK(mode) else None
