"""Clearing and measuring a worker's data folder."""

import logging
import os
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db.models import Count, Max, Q

from sessions.models import LIVE_STATES, DeletedRun, Run
from sessions.upkeep.retention import ROUND
from sessions.workspaces.changes import contents

logger = logging.getLogger(__name__)

# The data folder's subfolders that hold a folder for each run. None is an in_place workspace.
KINDS = ("workspaces", "homes", "kept", "seals", "starts")
BATCH = 200


class DiskUpkeep:
    """Removes the folders of old and deleted runs, and then measures what is left."""

    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        """Bytes by kind of folder, with `contents`, `files` and `free`. Empty until measured."""
        self._known: dict[tuple[Path, object], int] = {}
        self._runs: object = None
        self._deleted = 0
        self._earliest = self._latest = 0.0

    def round(self) -> None:
        """Works once a minute, sooner if a run has ended or expired, and at once on a deletion."""
        began = time.monotonic()
        if (deleted := DeletedRun.objects.count()) != self._deleted:
            self._deleted, self._earliest, self._latest = deleted, 0, 0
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


def remove_old_folders() -> None:
    for kind in KINDS:
        found: dict[UUID, Path] = {}
        for path in Path(settings.DATA_DIR, kind).glob("*"):
            with suppress(ValueError):
                found[UUID(path.name)] = path
        ids = list(found)
        for start in range(0, len(ids), BATCH):
            for run_id in _unwanted(ids[start : start + BATCH]):
                try:
                    _remove(found[run_id])
                    contents.request_sweep()
                except FileNotFoundError:
                    pass  # Another worker on this data folder was quicker.
                except (OSError, RecursionError) as error:
                    logger.warning("%s stays: %r", found[run_id], error, extra={"run_id": run_id})
    contents.sweep()


def _unwanted(ids: list[UUID]) -> set[UUID]:
    old = Run.objects.filter(id__in=ids, workspace_removed=True).values_list("id", flat=True)
    return {*old, *DeletedRun.objects.filter(run_id__in=ids).values_list("run_id", flat=True)}


def _remove(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
        return
    # Some tools, such as Go, leave folders that even their owner cannot write to.
    folder.chmod(stat.S_IRWXU)
    for parent, names, _ in os.walk(folder):
        for inner in (Path(parent, name) for name in names):
            if not inner.is_symlink():
                inner.chmod(stat.S_IRWXU)
    shutil.rmtree(folder)
