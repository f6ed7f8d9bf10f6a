"""Re-mounts the paths that a spec opens, when a file is replaced or an absent path appears."""

import os
import stat

from . import INSIDE, STATE, kernel
from .covers import held, is_read_only

_SOURCES = f"{INSIDE}/sources"


class Openings:
    def __init__(self, opened: list[tuple[str, str, bool]], skeletons: list[str]) -> None:
        """`skeletons` hold only mount points. From now on the keeper alone can add to them."""
        self._opened = opened
        self._sources = held(_SOURCES)
        kernel.bind(f"{STATE}/folder", _SOURCES)
        self._skeletons = {}
        for folder in skeletons:
            if opened:
                handle = f"/proc/self/fd/{kernel.clone_mount(folder, recursive=True)}"
                self._skeletons[os.stat(folder).st_dev] = (folder, handle)
            kernel.make_read_only(folder)

    def refresh(self) -> None:
        for path, source, writable in self._opened:
            wanted = self._status(source)
            if wanted is None or os.path.realpath(path) != path:
                continue
            self._make_mount_point(path, is_folder=stat.S_ISDIR(wanted.st_mode))
            if not os.path.exists(path) or os.path.isdir(path) != stat.S_ISDIR(wanted.st_mode):
                continue
            if not os.path.samestat(wanted, os.stat(path)) or (writable and is_read_only(path)):
                kernel.bind(f"{self._sources}/{source}", path, read_only=not writable)

    def _status(self, source: str) -> os.stat_result | None:
        """The source's `lstat`. None if it is absent, or if a symlink is on the way to it."""
        place, status = self._sources, None
        for name in source.split("/"):
            place += f"/{name}"
            if not os.path.exists(place) or stat.S_ISLNK((status := os.lstat(place)).st_mode):
                return None
        return status

    def _make_mount_point(self, path: str, *, is_folder: bool) -> None:
        if os.path.lexists(path):
            return
        parent = os.path.dirname(path)
        self._make_mount_point(parent, is_folder=True)
        if os.path.isdir(parent) and (skeleton := self._skeletons.get(os.stat(parent).st_dev)):
            place = f"{skeleton[1]}/{os.path.relpath(path, skeleton[0])}"
            if is_folder:
                os.mkdir(place)
            else:
                os.mknod(place)
