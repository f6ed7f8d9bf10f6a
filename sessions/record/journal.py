"""The one way an event is added to a run: numbered without gaps, stored, then announced."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from sessions.models import Event, Run
from sessions.models.record import event_frame
from sessions.record.broadcast import announce
from sessions.record.events import EventData, HookActed
from sessions.record.inserting import insert

_LAST_NUMBER = f"SELECT last_seq FROM {Run._meta.db_table} WHERE id = %s"


class Unnumbered(NamedTuple):
    ts: datetime
    type: str
    tool_use_id: str
    data: dict[str, Any]


class Superseded(Exception):
    """The run is no longer as the writer believed, so nothing was written."""


def hold_run(run_id: UUID, **only_if: Any) -> Run:
    """The run as it now is, held until the transaction ends. Every change to a run starts here."""
    run = Run.objects.select_for_update().filter(id=run_id, **only_if).first()
    if run is None:
        raise Superseded("the run has ended")
    return run


def unnumbered(data: EventData) -> Unnumbered:
    """`data` must be redacted already."""
    # A hook's note may name a call, but is an entry of its own.
    call = "" if isinstance(data, HookActed) else getattr(data, "tool_use_id", None) or ""
    return Unnumbered(timezone.now(), data.type, call, data.model_dump())


def store_events(run_id: UUID, events: Sequence[Unnumbered], last_seq: int) -> None:
    """In the transaction that took their numbers, which end with `last_seq`."""
    numbered = list(enumerate(events, last_seq - len(events) + 1))
    shared = {"run_id": run_id, "digested": False}
    insert(Event, [{**shared, "seq": seq, **event._asdict()} for seq, event in numbered])
    frames = [event_frame(seq, event.ts, event.type, event.data) for seq, event in numbered]
    transaction.on_commit(partial(announce, run_id, *frames))


@transaction.atomic
def append_event(
    run_id: UUID, data: EventData, only_if: dict[str, Any] | None = None, **changes: Any
) -> int:
    """Gives its number. `data` must be redacted. `changes` are made to the run in the same step."""
    run = Run.objects.filter(id=run_id)
    if not run.filter(**only_if or {}).update(last_seq=F("last_seq") + 1, **changes):
        raise Superseded("the run has ended or is being cancelled")
    seq = last_number(run_id)
    store_events(run_id, [unnumbered(data)], seq)
    return seq


def last_number(run_id: UUID) -> int:
    with connection.cursor() as cursor:
        cursor.execute(_LAST_NUMBER, [Run._meta.pk.get_db_prep_value(run_id, cursor.db)])
        return int(cursor.fetchone()[0])
