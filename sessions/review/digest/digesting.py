"""Indexes and tallies events after they are stored, so that no call waits for either."""

import threading
import time
from datetime import timedelta

from django.db import transaction

from sessions.base.periodic import repeat
from sessions.models import Decision, Event, Passage, Run
from sessions.record.events import Decided
from sessions.review.digest.passages import passages
from sessions.review.digest.tallying import tally
from sessions.review.digest.totals import add_to_totals

BATCH = 100
"""Small, because on SQLite a call's decision waits while a batch is written."""
_OF_A_DECISION = ("verdict", "hook", "source", "steps", "tool_use_id", "first_input")


def start() -> None:
    repeat(_keep_up, every=timedelta(seconds=2), until=threading.Event())


def _keep_up() -> None:
    while digest(BATCH) == BATCH:
        time.sleep(0.02)  # Lets other database writers take the lock.


def catch_up() -> bool:
    """Digests recent events before a page reads the results. False if a backlog remains."""
    return any(digest(BATCH) < BATCH for _ in range(5))


def digest(limit: int) -> int:
    """Indexes and tallies the oldest waiting events, and counts them. Safe in several processes."""
    waiting = Event.objects.filter(digested=False).order_by("id")
    batch = list(waiting[:limit])
    if not batch:
        return 0
    runs = Run.objects.select_related("spec").in_bulk({event.run_id for event in batch})
    decided = {event.data["id"]: event.pk for event in batch if event.type == Decided.type}
    rows = Decision.objects.filter(id__in=decided).only(*_OF_A_DECISION)
    decisions = {decided[row.pk]: row for row in rows}
    found = {
        event.pk: list(passages(event, runs[event.run_id], decisions.get(event.pk)))
        for event in batch
        if event.run_id in runs
    }
    with transaction.atomic():
        # Meanwhile another process may have taken some, or deleted them.
        held = set(waiting.filter(id__in=found).select_for_update().values_list("id", flat=True))
        taken = [event for event in batch if event.pk in held]
        Event.objects.filter(id__in=held).update(digested=True)
        Passage.objects.bulk_create(passage for event in taken for passage in found[event.pk])
        costs = tally(taken, runs, decisions)
        add_to_totals(taken, runs, decisions, costs)
    return len(batch)
