"""Reading a run's changes and files, from the database alone."""

import io
import zipfile

from django.db.models import QuerySet

from hooks_registry.errors import Conflict, NotFound
from sessions.models import ChangedFile, Changes, Run

_KEPT_MODES = {"100755": 0o100755}


def get_changes(*, run: Run) -> Changes | None:
    """None until an attempt that reached its workspace has ended."""
    return Changes.objects.filter(run=run).first()


def is_outdated(*, run: Run, changes: Changes) -> bool:
    """Whether an attempt has started since: one that is live, or whose worker was lost."""
    return run.attempts.filter(started_at__gt=changes.recorded_at).exists()


def patch_bytes(*, changes: Changes) -> bytes:
    return b"".join(changes.files.order_by("number").values_list("patch", flat=True))


def run_patch(*, run: Run) -> bytes:
    """The run's patch, empty if nothing changed. Raises Conflict if the changes are unknown."""
    changes = get_changes(run=run)
    if changes is None and run.is_live:
        raise Conflict("The run has not ended. Its changes are recorded when it does.")
    if changes is None and run.call_count:
        raise Conflict("The run's worker has not recorded its changes.")
    if changes and changes.problem:
        raise Conflict(f"The changes could not be recorded. {changes.problem}")
    return patch_bytes(changes=changes) if changes else b""


def changed_files(*, run: Run) -> QuerySet[ChangedFile]:
    """The run's changed files in order, with their contents and patches deferred."""
    files = ChangedFile.objects.filter(changes__run=run)
    return files.defer("content", "patch").order_by("number")


def made_files(*, run: Run) -> QuerySet[ChangedFile]:
    return changed_files(run=run).exclude(status=ChangedFile.Status.DELETED)


def get_file(*, run: Run, path: str) -> ChangedFile:
    if "\0" in path or not (file := made_files(run=run).filter(path=path).first()):
        raise NotFound("The run made or changed no file of that path.")
    return file


def zip_bytes(*, run: Run) -> bytes:
    """A ZIP of the added and changed files. A symlink becomes a plain file with its target."""
    packed = io.BytesIO()
    when = (run.ended_at or run.created_at).timetuple()[:6]
    with zipfile.ZipFile(packed, "w") as archive:
        for file in made_files(run=run).defer(None).defer("patch").iterator(20):
            # Windows would read a backslash as a separator, and so `..\` as a way out.
            entry = zipfile.ZipInfo(file.path.replace("\\", "%5C"), when)
            entry.external_attr = _KEPT_MODES.get(file.mode, 0o100644) << 16
            archive.writestr(entry, bytes(file.content), zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()
