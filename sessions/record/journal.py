"""The one way an event is added to a run: numbered without gaps, stored, then announced."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from sessions.models import Event, Run
from sessions.record.broadcast import announce
from sessions.record.events import EventData, HookActed


class Unnumbered(NamedTuple):
    """An event that has happened, but is not yet stored."""

    ts: datetime
    type: str
    tool_use_id: str
    data: dict[str, Any]


class Superseded(Exception):
    """The run is no longer as the writer believed, so nothing was written."""


def hold_run(run_id: UUID, **only_if: Any) -> Run:
    """Locks the run until the transaction ends, and returns it. Every change starts here."""
    run = Run.objects.select_for_update().filter(id=run_id, **only_if).first()
    if run is None:
        raise Superseded("the run has ended")
    return run


def unnumbered(data: EventData) -> Unnumbered:
    """Stamps `data`, which must be redacted already, with the time."""
    # A hook's note may name a call, but is an entry of its own.
    call = "" if isinstance(data, HookActed) else getattr(data, "tool_use_id", None) or ""
    return Unnumbered(timezone.now(), data.type, call, data.model_dump())


def take_numbers(run_id: UUID, count: int, only_if: Q, **changes: Any) -> int:
    """Reserves `count` event numbers and returns the last. This locks the run's row."""
    run = Run.objects.filter(id=run_id)
    if not run.filter(only_if).update(last_seq=F("last_seq") + count, **changes):
        raise Superseded("the run has ended or is being cancelled")
    return run.values_list("last_seq", flat=True).get()


def store_events(run_id: UUID, events: Sequence[Unnumbered], last_seq: int) -> None:
    """Call it in the transaction that took the events' numbers, which end with `last_seq`."""
    rows = Event.objects.bulk_create(
        Event(run_id=run_id, seq=seq, **event._asdict())
        for seq, event in enumerate(events, last_seq - len(events) + 1)
    )
    transaction.on_commit(partial(announce, run_id, *(row.frame() for row in rows)))


@transaction.atomic
def append_event(
    run_id: UUID, data: EventData, only_if: dict[str, Any] | None = None, **changes: Any
) -> int:
    """Stores redacted `data` and returns its number. The same step makes `changes` to the run."""
    seq = take_numbers(run_id, 1, Q(**only_if or {}), **changes)
    store_events(run_id, [unnumbered(data)], seq)
    return seq
