"""A worker's side of retention: the folders that old runs left in its data folder."""

import logging
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from django.conf import settings

from sessions.models import DeletedRun, Run
from sessions.workspaces.changes import contents

logger = logging.getLogger(__name__)

# An in_place folder is never among them: none may be inside the data folder.
KINDS = ("workspaces", "homes", "kept", "seals", "starts")
BATCH = 200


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


class DeletionWatch:
    """Removes a deleted run's folders without waiting for retention's next round."""

    def __init__(self) -> None:
        self._seen = 0

    def look(self) -> None:
        if (count := DeletedRun.objects.count()) != self._seen:
            remove_old_folders()
            self._seen = count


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
