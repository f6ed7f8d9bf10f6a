"""The one way an event is added to a run: numbered without gaps, stored, then announced."""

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


def next_seq(run_id: UUID, only_if: dict[str, Any], **changes: Any) -> int:
    """Takes the next number, and with it the run's row, until the transaction ends."""
    if not Run.objects.filter(id=run_id, **only_if).update(last_seq=F("last_seq") + 1, **changes):
        raise Superseded("the run has ended or is being cancelled")
    return Run.objects.values_list("last_seq", flat=True).get(id=run_id)


def store_event(run_id: UUID, seq: int, data: EventData) -> Event:
    # A hook's note may name a call, but is an entry of its own.
    call = "" if isinstance(data, HookActed) else getattr(data, "tool_use_id", None) or ""
    event = Event.objects.create(
        run_id=run_id, seq=seq, type=data.type, tool_use_id=call, data=data.model_dump()
    )
    transaction.on_commit(partial(announce, run_id, event.frame()))
    return event


@transaction.atomic
def append_event(
    run_id: UUID, data: EventData, only_if: dict[str, Any] | None = None, **changes: Any
) -> Event:
    """`data` must be redacted already. `changes` are made to the run in the same step."""
    return store_event(run_id, next_seq(run_id, only_if or {}, **changes), data)
