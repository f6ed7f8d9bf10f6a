"""Which files differ from the starting point, with their contents before and after."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hooks_registry.facts.scope import Area
from sessions.workspaces.changes import size_limits
from sessions.workspaces.changes.git_store import FileVersion, GitStore, blob_id
from sessions.workspaces.changes.listing import LINK, FileListing, IsClosed, folders_of
from sessions.workspaces.changes.safe_reading import content_id, read
from sessions.workspaces.changes.size_limits import Omission
from sessions.workspaces.changes.start import StartingPoint
from sessions.workspaces.sources.lfs import POINTER_BYTES

# What some file system would take for .git, so that `git apply` refuses the whole patch.
_RESERVED = re.compile(r"(?i)(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])")


@dataclass
class Difference:
    path: str
    status: str
    ignored: bool
    old: FileVersion | None = None
    """The earlier version, which is never kept for an ignored file."""
    new: FileVersion | None = None


class WorkspaceComparison:
    """Compares a workspace with its starting point, into `differences` and `omitted`.

    `written` holds the paths that file tools wrote, which count even in dependency folders. With a
    `source`, a changed file's old version comes from there.
    """

    def __init__(
        self,
        start: StartingPoint,
        scratch: GitStore,
        *,
        hidden: Sequence[Area],
        is_closed: IsClosed,
        written: Collection[str],
        source: StartingPoint | None = None,
    ) -> None:
        self._start = start
        bulk = {path[:-1] for path, why in start.omitted.items() if why is Omission.BULK}
        self._now = FileListing(
            start.root,
            scratch,
            hidden=list(dict.fromkeys([*start.hidden, *hidden])),
            is_closed=is_closed,
            wanted=[*start.entries, *written],
            ordinary=folders_of(start.entries) - bulk,
        )
        self.omitted = {
            path: why
            for path, why in self._now.omitted.items()
            if why is Omission.BULK or start.omitted.get(path) is not why
        }
        self.omitted |= dict.fromkeys(self._moved_submodules(), Omission.SUBMODULE)
        self.differences: list[Difference] = []
        self._room = size_limits.TOTAL_BYTES
        self._places = {False: size_limits.FILES, True: size_limits.IGNORED_FILES}

        suspects = self._suspects()
        ignored = self._ignored(suspects)
        # What was there before comes first, so that a flood of new files cannot crowd it out.
        suspects.sort(key=lambda p: (p in ignored, p not in written, p not in start.entries, p))
        for path in suspects:
            if why := self._compare(path, ignored=path in ignored):
                self.omitted[path] = Omission.IGNORED_OVER_LIMIT if path in ignored else why
        self._fetch_old_versions(source or start)

    def _moved_submodules(self) -> list[str]:
        before, now = self._start.submodules, self._now.submodules
        if before is None:
            return []
        moved = (path for path in before | now if before.get(path) != now.get(path))
        return [f"{path}/" for path in moved if not self._now.hides(path)]

    def _has_its_content(self, path: str) -> bool:
        known, after = self._start.content_ids.get(path), self._now.entries.get(path)
        if not (known and after and after.mode == self._start.entries[path].mode):
            return False
        try:
            return content_id(self._start.root, path, limit=max(known[1], POINTER_BYTES)) == known
        except OSError:
            return False

    def _suspects(self) -> list[str]:
        start, now = self._start, self._now
        unseen = {p.rstrip("/") for p, why in now.omitted.items() if why is Omission.UNREADABLE}
        touched = [
            path
            for path, entry in now.entries.items()
            if start.entries.get(path) != entry or (path in start.ignored and path in now.tracked)
        ]
        return touched + [
            path
            for path in start.entries.keys() - now.entries.keys()
            if not now.hides(path) and unseen.isdisjoint({path, *folders_of([path])})
        ]

    def _ignored(self, paths: list[str]) -> set[str]:
        """The paths that git ignored at the start. Rules that the agent added hide nothing."""
        start, now = self._start, self._now
        untracked = {path for path in paths if path not in now.tracked}
        new = untracked - start.entries.keys()
        return (untracked & start.ignored) | (new & now.in_bulk) | start.store.ignored(list(new))

    def _compare(self, path: str, *, ignored: bool) -> Omission | None:
        start = self._start
        before, after = start.entries.get(path), self._now.entries.get(path)
        if path in start.ignored and not ignored:
            before = None  # Added by force: a clone does not have it.
        elif self._has_its_content(path):
            return None
        sizes = [entry.size for entry in (None if ignored else before, after) if entry]
        if max(sizes, default=0) > size_limits.FILE_BYTES:
            return Omission.TOO_LARGE
        if before and not ignored and path not in start.blobs:
            return start.omitted.get(path, Omission.NO_START)
        fits = self._places[ignored] > 0 and sum(sizes) <= self._room
        new = None
        if after and (fits or path in start.blobs):
            try:
                new = FileVersion(after.mode, read(start.root, path, link=after.mode == LINK))
            except OSError:
                return Omission.UNREADABLE
            if before and (before.mode, start.blobs.get(path)) == (new.mode, blob_id(new.content)):
                return None
        if not fits:
            return Omission.OVER_LIMIT
        link_as_modules = new and new.mode == LINK and ".gitmodules" in path.lower().split("/")
        if not ignored and (link_as_modules or _RESERVED.search(path)):
            return Omission.RESERVED_NAME
        self._room -= sum(sizes)
        self._places[ignored] -= 1
        status = "deleted" if not after else "changed" if before else "added"
        self.differences.append(Difference(path, status, ignored, new=new))
        return None

    def _fetch_old_versions(self, base: StartingPoint) -> None:
        counted = [each for each in self.differences if not each.ignored]
        older = {each.path for each in counted} & (base.entries.keys() - base.ignored)
        lost = older - base.blobs.keys()
        for path in lost:
            self.omitted[path] = base.omitted.get(path, Omission.NO_START)
        contents = base.contents([base.blobs[path] for path in older - lost])
        for each in counted:
            if each.path in older and each.path not in lost:
                each.old = FileVersion(
                    base.entries[each.path].mode, contents[base.blobs[each.path]]
                )
            each.status = "deleted" if not each.new else "changed" if each.old else "added"
        self.differences = [
            each
            for each in self.differences
            if each.ignored or (each.old != each.new and each.path not in lost)
        ]
