"""The one way an event is added to a run: numbered without gaps, stored, then announced."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F

from sessions.announcing import announce
from sessions.events import EventData, HookActed
from sessions.models import Event, Run


class Superseded(Exception):
    """The run is no longer as the writer believed, so nothing was written."""


def hold_run(run_id: UUID, **only_if: Any) -> Run:
    """The run as it now is, held until the transaction ends. Every change to a run starts here."""
    run = Run.objects.select_for_update().filter(id=run_id, **only_if).first()
    if run is None:
        raise Superseded("the run has ended")
    return run


def unnumbered(run_id: UUID, data: EventData) -> Event:
    """`data` must be redacted already."""
    # A hook's note may name a call, but is an entry of its own.
    call = "" if isinstance(data, HookActed) else getattr(data, "tool_use_id", None) or ""
    return Event(run_id=run_id, type=data.type, tool_use_id=call, data=data.model_dump())


def store_events(events: Sequence[Event], last_seq: int) -> None:
    """In the transaction that took their numbers, which end with `last_seq`."""
    for seq, event in enumerate(events, last_seq - len(events) + 1):
        event.pk, event.seq = None, seq  # An earlier try may have been rolled back.
    Event.objects.bulk_create(events)
    transaction.on_commit(partial(announce, events[0].run_id, *map(Event.frame, events)))


@transaction.atomic
def append_event(
    run_id: UUID, data: EventData, only_if: dict[str, Any] | None = None, **changes: Any
) -> Event:
    """`data` must be redacted already. `changes` are made to the run in the same step."""
    run = Run.objects.filter(id=run_id)
    if not run.filter(**only_if or {}).update(last_seq=F("last_seq") + 1, **changes):
        raise Superseded("the run has ended or is being cancelled")
    event = unnumbered(run_id, data)
    store_events([event], run.values_list("last_seq", flat=True).get())
    return event
