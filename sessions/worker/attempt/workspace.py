"""A run's workspace: checking where it is, filling it, and recording what became of it."""

import dataclasses
import logging
import shutil
import threading
from pathlib import Path

from django.conf import settings

from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import areas
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import cut, redact
from sessions.base.encryption import unseal_bytes
from sessions.configuration.roots import allowed_folder
from sessions.configuration.secrets import current_masker, secret_values
from sessions.configuration.specs import check_folders
from sessions.models import Attachment, Changes, Message, Run
from sessions.record.events import EventData, Notice, Phase
from sessions.record.store import RunStore
from sessions.runs.attachments import place
from sessions.runs.attempt_folders import attempt_folder, own_workspace
from sessions.worker.attempt.claim import Claim
from sessions.workspaces.changes.tracking import (
    add_to_start,
    mark_source,
    record_changes,
    start_folder,
)
from sessions.workspaces.sources import Origin, fill_workspace

logger = logging.getLogger(__name__)


def check_workspace(run: Run) -> None:
    if run.in_place:
        # The roots, or what the path leads to, may have changed while the run was queued.
        folder = allowed_folder(run.workspace)
        if str(folder) != run.workspace:
            raise HookboardError(f"{run.workspace} is a link. Name its target, {folder}.")
    elif run.origin is not None and not own_workspace(run.id).is_dir():
        raise HookboardError("This run's workspace is gone from its worker's disk.")


def fill(claim: Claim, abandoned: threading.Event) -> Origin:
    run, spec = claim.attempt.run, claim.attempt.spec
    check_folders(spec)
    target = Path(run.workspace) if run.in_place else own_workspace(run.id)
    if not run.in_place:
        shutil.rmtree(target, ignore_errors=True)  # An earlier attempt may have got halfway.
    scratch = attempt_folder(claim.attempt.pk) / "source"
    scratch.mkdir(mode=0o700, exist_ok=True)
    origin = fill_workspace(
        spec.workspace,
        target=target,
        secrets=secret_values(),
        scratch=scratch,
        protected=settings.PROTECTED_PATHS,
        allowed_folder=allowed_folder,
        abandoned=abandoned,
    )
    run.workspace, run.origin = str(target), redact(dataclasses.asdict(origin), current_masker())
    if spec.workspace.source in ("git", "copy"):
        mark_source(run)
    claim.update(workspace=run.workspace, origin=run.origin, data_folder=settings.DATA_FOLDER_ID)
    return origin


def take_changes(run: Run, masker: Masker) -> EventData | None:
    """Stores the changes, and returns an event that sums them up. A fault fails no run."""
    if not run.set_up:
        return None
    try:
        denied = run.latest_attempt().spec.files.denied
        record_changes(run, masker, denied=areas(denied, Path(run.workspace), forbidding=True))
        changes = Changes.objects.filter(run=run).first()
        problem = changes.problem if changes else ""
        if not start_folder(run).exists():
            problem = "The run's starting point is not in this data folder. A backup holds none."
    except Exception as error:
        logger.exception("The changes of run %s were not recorded", run.id)
        changes, problem = None, f"{type(error).__name__}: {error}"
    if problem:
        text = cut(redact(f"The changes could not be recorded. {problem}", masker), 2000)
        return Notice(level="warning", text=text)
    if changes is None or not changes.file_count:
        return None
    files = f"{changes.file_count:,} file{'s' * (changes.file_count != 1)}"
    text = f"{files}, +{changes.additions:,} -{changes.deletions:,}"
    return Phase(name="changes", status="succeeded", text=text)


def place_attachments(store: RunStore) -> list[str]:
    """Moves waiting attachments from the database to the workspace, and returns their paths."""
    run, paths = store.attempt.run, []
    waiting = Attachment.objects.filter(message__run=run, path="").order_by("id")
    waiting = waiting.exclude(message__status=Message.Status.WITHDRAWN)
    launch_id = run.messages.order_by("id").values_list("id", flat=True).first()
    for attachment in waiting.defer("sealed_content"):
        content = unseal_bytes(bytes(attachment.sealed_content))
        attachment.path = place(Path(run.workspace), attachment.name, content)
        if attachment.message_id != launch_id:
            attachment.sealed_content = b""
        attachment.save()
        paths.append(attachment.path)
    if paths:
        add_to_start(run, paths)
        store.append(Phase(name="attachments", status="succeeded", text=", ".join(paths)))
    return paths


def placed_attachments(run: Run) -> list[str]:
    placed = Attachment.objects.filter(message__run=run).exclude(path="")
    return list(placed.values_list("path", flat=True))
