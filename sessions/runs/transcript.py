"""Reading a run's stored events."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from sessions.models import Approval, Event, Message, Run
from sessions.record import events
from sessions.runs.unread_messages import unread

APPROVAL_TYPES = (events.ApprovalAsked.type, events.Signed.type, events.Answered.type)
CALL_TYPES = (events.ToolCall.type, events.Decided.type, events.ToolResult.type, *APPROVAL_TYPES)


Span = tuple[int, int]
"""The events after the first number, up to and with the second."""


def list_events(*, run_id: UUID, after: int | None = None) -> QuerySet[Event]:
    rows = Event.objects.filter(run_id=run_id)
    return rows if after is None else rows.filter(seq__gt=after)


def last_event_time(*, run: Run) -> datetime | None:
    return run.events.filter(seq=run.last_seq).values_list("ts", flat=True).first()


def unread_message_events(*, run: Run) -> list[Event]:
    return list(run.events.filter(seq__in=unread(run).values("seq")).order_by("seq"))


def approval_event_numbers(*, run: Run, approval_ids: Iterable[UUID]) -> list[int]:
    """The `seq` of each event that asked for one of these approvals."""
    asked = run.events.filter(
        type=events.ApprovalAsked.type, data__id__in=list(map(str, approval_ids))
    )
    return list(asked.values_list("seq", flat=True))


class Excerpt(NamedTuple):
    """Some of a run's events in order, with the rows that they refer to."""

    events: list[Event]
    messages: dict[int, Message]
    """By the `seq` of their events."""
    approvals: dict[str, Approval]
    """By id."""


def read_excerpt(*, run: Run, spans: Iterable[Span]) -> Excerpt:
    """The events of `spans`, and all other events of the calls and messages that they mention."""
    within = Q(pk__in=[])
    for after, last in spans:
        within |= Q(run=run, seq__gt=after, seq__lte=last)
    rows = list(Event.objects.filter(within))
    if changed := [r.data["message_seq"] for r in rows if r.type == events.MessageSettled.type]:
        rows += run.events.filter(seq__in=changed)
    rows = _with_whole_calls(run, rows)
    typed = [row.seq for row in rows if row.type == events.UserMessage.type]
    sent = {each.seq: each for each in run.messages.filter(seq__in=typed).defer("sealed_text")}
    asked = {row.data["id"] for row in rows if row.type in APPROVAL_TYPES}
    found = run.approvals.filter(id__in=asked).select_related("answered_by") if asked else ()
    return Excerpt(rows, sent, {str(approval.id): approval for approval in found})


def _calls_named(rows: Iterable[Event]) -> set[str]:
    own = {row.data["tool_use_id"] for row in rows if row.type in CALL_TYPES}
    return {*own, *(row.data.get("parent_tool_use_id") for row in rows)} - {None, ""}


def _with_whole_calls(run: Run, rows: list[Event]) -> list[Event]:
    found = {row.seq: row for row in rows}
    sought: set[str] = set()
    while wanted := _calls_named(found.values()) - sought:
        sought |= wanted
        more = run.events.filter(tool_use_id__in=wanted)
        found |= {row.seq: row for row in more.exclude(seq__in=found)}
    return [found[seq] for seq in sorted(found)]
