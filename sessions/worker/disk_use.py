"""Clearing and measuring a worker's data folder."""

import os
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db.models import Count, Max, Q

from sessions.models import LIVE_STATES, Run
from sessions.upkeep.retention import ROUND
from sessions.worker.old_folders import KINDS, remove_old_folders
from sessions.workspaces.changes import contents


class DiskUpkeep:
    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        """Bytes by kind of folder, with `contents`, `files` and `free`. Empty until measured."""
        self._known: dict[tuple[Path, object], int] = {}
        self._runs: object = None
        self._earliest = self._latest = 0.0

    def round(self) -> None:
        """Works once a minute, and sooner when a run has ended or is to lose its folders."""
        began = time.monotonic()
        if began < self._earliest:
            return
        kept = Count("id", filter=Q(workspace_removed=False))
        runs = Run.objects.aggregate(kept=kept, ended=Max("ended_at"))
        if runs == self._runs and began < self._latest:
            return
        remove_old_folders()
        self.measure()
        self._runs, self._latest = runs, began + ROUND.seconds
        # On a busy worker with a long history, this takes no more than a tenth of the time.
        self._earliest = min(began + 10 * (time.monotonic() - began), self._latest)

    def measure(self) -> None:
        """A run's folders are walked once each time that it ends, and never while it is live."""
        rows = Run.objects.filter(workspace_removed=False).values_list("id", "state", "ended_at")
        runs = {str(run_id): (state in LIVE_STATES, ended) for run_id, state, ended in rows}
        earlier, self._known = self._known, {}
        last_sizes = {folder: size for (folder, _), size in earlier.items()}

        def size(folder: Path, live: bool, version: object) -> int:
            key = folder, version
            known = last_sizes.get(folder, 0) if live else earlier.get(key)
            self._known[key] = _bytes_under(folder) if known is None else known
            return self._known[key]

        data, shared = Path(settings.DATA_DIR), contents.contents_folder().glob("??")
        sizes = {
            kind: sum(size(f, *runs.get(f.name, (False, None))) for f in (data / kind).glob("*"))
            for kind in KINDS
        }
        sizes["contents"] = sum(size(f, False, f.stat().st_mtime_ns) for f in shared)
        sizes["files"] = _bytes_under(data, recurse=False)
        volume = os.statvfs(data)
        self.sizes = sizes | {"free": volume.f_bavail * volume.f_frsize}


def _bytes_under(top: Path, *, recurse: bool = True) -> int:
    """As `du` counts them: no link is followed, and a file with several names counts once."""
    blocks, linked, folders = 0, set[int](), [] if top.is_symlink() else [str(top)]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as listing:
            for entry in listing:
                status = entry.stat(follow_symlinks=False)
                blocks += 0 if status.st_ino in linked else status.st_blocks
                if status.st_nlink > 1:
                    linked.add(status.st_ino)
                if recurse and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return blocks * 512
