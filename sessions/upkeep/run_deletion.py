"""Deleting an ended run, with all that it stored."""

from uuid import UUID

from django.db import transaction

from hooks_registry.errors import Conflict, NotFound
from hooks_registry.models import Actor
from sessions.models import LIVE_PUSH_STATES, DeletedRun, Delivery, MaskingJob, PullRequest, Run
from sessions.record.change_log import log_change
from sessions.review.digest import digesting
from sessions.runs.queries import get_run
from sessions.upkeep import retention
from sessions.workspaces.pushes.history import branch_digests


def why_not_deletable(*, run: Run) -> str | None:
    if run.is_live:
        return "The run has not ended. Cancel it, or delete it once it has."
    if run.pushes.filter(state__in=LIVE_PUSH_STATES).exists():
        return "A push of this run is under way. Delete the run once that has ended."
    return None


def was_deleted(*, run_id: UUID) -> bool:
    return DeletedRun.objects.filter(run_id=run_id).exists()


def delete_run(*, run_id: UUID | str, author: Actor) -> None:
    """Deletes a run in batches, so that no live run waits. If cut short, call it again."""
    run = get_run(run_id=run_id, viewer=author)
    with transaction.atomic():
        _hold(run)
        Run.objects.filter(id=run.id).update(workspace_removed=True)  # This rules out a follow-up.
    # The Overview must have counted its events first.
    while run.events.filter(digested=False).exists():
        digesting.digest(digesting.BATCH)
    retention.remove_transcript(run, author)
    retention.remove_decisions(run, author)
    deliveries = list(
        Delivery.objects.filter(data__run__id=str(run.id)).values_list("id", flat=True)
    )
    with retention.removing(run.pushes.all(), run, author):
        _hold(run)
        Delivery.objects.filter(id__in=deliveries).delete()
        pushed = {"branches": branch_digests(run=run)}
        DeletedRun.objects.get_or_create(run_id=run.id, defaults=pushed)
        MaskingJob.objects.create(table=MaskingJob.LEFTOVERS)
        log_change(author, "deleted", "run", str(run.id), f"{run.author}'s, of {run.spec.name}")
        run.delete()
        PullRequest.objects.filter(runs=None).delete()


def _hold(run: Run) -> None:
    if (held := Run.objects.select_for_update().filter(id=run.id).first()) is None:
        raise NotFound("The run has been deleted already.")
    if why := why_not_deletable(run=held):
        raise Conflict(why)
