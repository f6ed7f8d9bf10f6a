"""Deletes records that are past their retention period. Several processes may do so at once."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from hooks_registry.models import Actor
from sessions.audit.sealing import amending, note
from sessions.base.periodic import repeat
from sessions.models import (
    LIVE_PUSH_STATES,
    Attachment,
    ChangedFile,
    Changes,
    DenialGroup,
    Event,
    GroupedDenial,
    Push,
    PushedFile,
    Run,
    Signature,
)
from sessions.models.choices import Driver
from sessions.review.denials.grouping import recount

ROUND = timedelta(minutes=1)
BATCH = 100
"""Small, because on SQLite a call's decision waits while a batch is deleted."""
DECISIONS_AT_ONCE = 25
"""Smaller still, since the audit reads and hashes each decision's input before it goes."""


def start() -> None:
    if settings.KEEP_WORKSPACES or settings.KEEP_TRANSCRIPTS:
        repeat(remove_old, every=ROUND, until=threading.Event())


def remove_old() -> None:
    if settings.KEEP_WORKSPACES:
        old = with_workspaces(ended_before(settings.KEEP_WORKSPACES))
        for run in _each(old):
            old.filter(id=run.id).update(workspace_removed=True)
    if settings.KEEP_TRANSCRIPTS:
        old = ended_before(settings.KEEP_TRANSCRIPTS).filter(transcript_removed=False)
        # The Overview must have counted its events first.
        old = old.exclude(Exists(Event.objects.filter(run=OuterRef("id"), digested=False)))
        for run in _each(old):
            # Either a follow-up came first and this matches nothing, or none can come now.
            if old.filter(id=run.id).update(workspace_removed=True):
                remove_transcript(run)
    if settings.KEEP_DECISIONS:
        old = ended_before(settings.KEEP_DECISIONS)
        for run in _each(old.filter(transcript_removed=True, decisions_removed=False)):
            remove_decisions(run)


def ended_before(age: timedelta) -> QuerySet[Run]:
    pushing = Push.objects.filter(run=OuterRef("id"), state__in=LIVE_PUSH_STATES)
    return Run.objects.filter(~Exists(pushing), ended_at__lt=timezone.now() - age)


def with_workspaces(runs: QuerySet[Run]) -> QuerySet[Run]:
    """A client's run has none here, and can be resumed for as long as its transcript is kept."""
    return runs.filter(workspace_removed=False, driver=Driver.WORKER)


def _each(runs: QuerySet[Run]) -> Iterator[Run]:
    """Yields the runs one by one. The caller must make each stop matching `runs`."""
    while batch := list(runs.only("id")[:BATCH]):
        yield from batch


def _delete(rows: QuerySet[Any]) -> None:
    while keys := list(rows.values_list("pk", flat=True)[:BATCH]):
        rows.model._default_manager.filter(pk__in=keys).only("pk").delete()
        time.sleep(0.02)  # Lets other database writers take the lock.


def _cause(run: Run, by: Actor | None) -> dict[str, Any]:
    """For the audit: a person's deletion, or else retention."""
    return {"kind": "deletion" if by else "retention", "person": by and by.username, "run": run.id}


def removing(rows: QuerySet[Any], run: Run, by: Actor | None) -> AbstractContextManager[None]:
    """The transaction in which a few of a run's audited rows are deleted."""
    return amending(rows, **_cause(run, by))


def remove_transcript(run: Run, by: Actor | None = None) -> None:
    # The patch goes first, since a push is judged by the events and the hooks' states.
    _delete(ChangedFile.objects.filter(changes__run=run))
    _delete(run.events.all())
    _delete(run.conversation.all())
    _delete(run.hook_state_changes.all())
    _delete(run.unmasked_outcomes.all())
    _delete(Attachment.objects.filter(message__run=run))
    _delete(run.messages.all())
    _delete(PushedFile.objects.filter(push__run=run))
    _delete(Changes.objects.filter(run=run))
    with transaction.atomic():
        note(removed="transcript", **_cause(run, by))
        Run.objects.filter(id=run.id).update(transcript_removed=True)


def remove_decisions(run: Run, by: Actor | None = None) -> None:
    for rows in run.history.all(), Signature.objects.filter(approval__run=run):
        while keys := list(rows.values_list("pk", flat=True)[:BATCH]):
            with removing(rows.filter(pk__in=keys), run, by):
                rows.filter(pk__in=keys).delete()
            time.sleep(0.02)
    _delete(run.approvals.all())
    _delete(run.standing_approvals.all())
    while keys := list(run.decisions.values_list("pk", flat=True)[:DECISIONS_AT_ONCE]):
        with removing(run.decisions.filter(pk__in=keys), run, by):
            members = GroupedDenial.objects.filter(decision__in=keys)
            groups = DenialGroup.objects.filter(id__in=members.values("group")).order_by("key")
            held = list(groups.select_for_update())
            tallies = set(members.values_list("tally", flat=True))
            run.decisions.filter(pk__in=keys).only("pk").delete()
            for group in held:
                recount(group, tallies)
        time.sleep(0.02)
    Run.objects.filter(id=run.id).update(decisions_removed=True)
