"""The starting point: a workspace's files and ignore rules before the agent's first call."""

import json
import posixpath
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import Area
from sessions.workspaces.changes import contents, size_limits
from sessions.workspaces.changes.git_store import GitStore
from sessions.workspaces.changes.listing import LINK, FileListing, FileStat, IsClosed
from sessions.workspaces.changes.safe_reading import content_id, read
from sessions.workspaces.changes.size_limits import Omission
from sessions.workspaces.sources.lfs import POINTER

START, SOURCE = "start.json", "source.json"
"""SOURCE is the snapshot of a clone or copy before attachments and `setup`; START is after."""
_SECOND = 10**9


@dataclass
class StartingPoint:
    """A snapshot of a workspace, saved as JSON outside the agent's reach."""

    folder: Path
    root: str
    hidden: list[Area]
    entries: dict[str, FileStat] = field(default_factory=dict)
    blobs: dict[str, str] = field(default_factory=dict)
    """The blob id of each entry whose content is kept."""
    ignored: set[str] = field(default_factory=set)
    omitted: dict[str, Omission] = field(default_factory=dict)
    problem: str = ""
    submodules: dict[str, list[str]] | None = None
    """As in `FileListing`. None if an earlier release took the starting point."""
    content_ids: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The hash and size of LFS and oversized files, which a checkout may rewrite unchanged."""
    closed: set[str] = field(default_factory=set)
    """The files that were left out because a hook closed them."""

    @property
    def store(self) -> GitStore:
        return GitStore(self.folder)

    def take(self, is_closed: IsClosed, source: "StartingPoint | None" = None) -> None:
        """Snapshot the workspace. Files that are unchanged since `source` are not read again."""
        self.store.forget_rules()
        listing = FileListing(self.root, self.store, hidden=self.hidden, is_closed=is_closed)
        self.entries, self.omitted, self.closed = listing.entries, listing.omitted, listing.closed
        self.submodules = listing.submodules
        rules = [(folder, f"{git}/info/exclude") for folder, git in listing.git_dirs.items()]
        rules += [
            (posixpath.dirname(path), path)
            for path in self.entries
            if posixpath.basename(path) == ".gitignore"
        ]
        for folder, path in rules:
            with suppress(OSError):
                self.store.add_rules(folder, read(self.root, path))
        self.ignored = self.store.ignored([p for p in self.entries if p not in listing.tracked])
        if source:
            same = {p for p, entry in source.entries.items() if self.entries.get(p) == entry}
            self.blobs = {path: source.blobs[path] for path in same & source.blobs.keys()}
            self.content_ids = {p: source.content_ids[p] for p in same & source.content_ids.keys()}
        self._keep(list(self.entries.keys() - self.ignored - self.blobs.keys()))
        self._outwait_the_clock()

    def identify_large_files(self) -> None:
        """Hash the files too large to keep. This is cheap only right after a clone or copy."""
        for path in self.entries.keys() - self.ignored - self.blobs.keys():
            with suppress(OSError):
                self.content_ids[path] = content_id(self.root, path, limit=self.entries[path].size)

    def include(self, paths: Sequence[str], is_closed: IsClosed) -> None:
        listing = FileListing(self.root, self.store, hidden=self.hidden, is_closed=is_closed)
        self.closed = self.closed.difference(paths) | listing.closed.intersection(paths)
        found = [path for path in paths if path in listing.entries]
        for path in found:
            self.entries[path] = listing.entries[path]
            self.blobs.pop(path, None)
            self.content_ids.pop(path, None)
        self.ignored |= self.store.ignored([path for path in found if path not in listing.tracked])
        self._keep(found)
        self._outwait_the_clock()

    def contents(self, blobs: list[str]) -> dict[str, bytes]:
        shared = {blob: found for blob in blobs if (found := contents.stored(blob)) is not None}
        return shared | self.store.contents([blob for blob in blobs if blob not in shared])

    def _keep(self, paths: list[str]) -> None:
        room = size_limits.START_BYTES
        for path in sorted(paths, key=lambda path: self.entries[path].size):
            entry = self.entries[path]
            room -= entry.size
            if room < 0 or entry.size > size_limits.FILE_BYTES:
                return
            try:
                content = read(self.root, path, link=entry.mode == LINK)
            except OSError:
                self.omitted[path] = Omission.UNREADABLE
                continue
            self.blobs[path] = contents.keep(content)
            if pointer := re.fullmatch(POINTER, content):
                self.content_ids[path] = pointer[1].decode(), int(pointer[2])

    def _outwait_the_clock(self) -> None:
        """Wait for the file system's next clock tick, so that any later write changes a ctime."""
        newest = max((entry.ctime for entry in self.entries.values()), default=0)
        tick = _SECOND // 50 if newest % _SECOND else 2 * _SECOND
        time.sleep(max(0, min(tick, newest + tick - time.time_ns())) / _SECOND)

    def save(self, name: str = START) -> None:
        state = {
            "root": self.root,
            "hidden": [(area.root, area.glob, area.ignore_case) for area in self.hidden],
            "entries": self.entries,
            "blobs": self.blobs,
            "ignored": list(self.ignored),
            "omitted": {path: why.name for path, why in self.omitted.items()},
            "problem": self.problem,
            "submodules": self.submodules,
            "content_ids": self.content_ids,
            "closed": list(self.closed),
        }
        draft = self.folder / "draft.json"
        draft.write_text(json.dumps(state), encoding="utf-8")
        draft.replace(self.folder / name)

    @classmethod
    def load(cls, folder: Path, name: str = START) -> "StartingPoint | None":
        try:
            state = json.loads((folder / name).read_text(encoding="utf-8"))
        except FileNotFoundError:
            return None
        except json.JSONDecodeError:
            raise HookboardError("The run's starting point is damaged.") from None
        return cls(
            folder,
            state["root"],
            [Area(*area) for area in state["hidden"]],
            {path: FileStat(*entry) for path, entry in state["entries"].items()},
            state["blobs"],
            set(state["ignored"]),
            {path: Omission[why] for path, why in state["omitted"].items()},
            state["problem"],
            state.get("submodules"),
            {path: (sha, size) for path, (sha, size) in state.get("content_ids", {}).items()},
            set(state.get("closed", ())),
        )
