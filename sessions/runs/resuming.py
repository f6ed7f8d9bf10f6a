"""Whether an ended run still has a workspace in which a follow-up can work."""

from pathlib import Path

from django.conf import settings

from hooks_registry.errors import Conflict, Invalid
from sessions.configuration.roots import allowed_folder
from sessions.models import Run, Worker
from sessions.runs.attempt_folders import own_workspace
from sessions.specs.workspace import Workspace


def require_workspace(run: Run) -> None:
    """Refuses a follow-up whose workspace is gone, which would only turn the run into a failure."""
    if run.workspace_removed:
        raise Conflict(
            "This run's workspace was removed, by retention or to free space, so it cannot "
            "resume. Launch a new run."
        )
    if run.data_folder != settings.DATA_FOLDER_ID:
        # Another machine's disk. Its worker may be back soon, unless a restore left it behind.
        holders = Worker.objects.filter(data_folder=run.data_folder)
        if run.data_folder and run.restored and not holders.exists():
            raise Conflict(
                "This run comes from a backup, and no worker has the data folder with its "
                "workspace. Start one on that folder, or launch a new run."
            )
    elif run.in_place:
        try:
            allowed_folder(run.workspace)
        except Invalid as error:
            raise Conflict(
                " ".join(["This run cannot resume.", *error.problems.values()])
            ) from None
    elif not all(path.is_dir() for path in (Path(run.workspace), own_workspace(run.id))):
        raise Conflict(
            "This run's workspace is not in the data folder, so it cannot resume. A backup holds "
            "no workspaces. Launch a new run."
        )


def next_workspace(run: Run, frozen: Workspace) -> Workspace:
    """After a failed clone or copy, the spec's as it has been mended, at the ref of the launch."""
    present = run.spec.definition.workspace
    if run.origin is not None or run.in_place or present.source != frozen.source:
        return frozen
    return present.model_copy(update={"ref": frozen.ref})
