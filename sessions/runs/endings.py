"""The one way a run ends, whoever ends it."""

from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from sessions.models import LIVE_STATES, Attempt, Message, Run, State
from sessions.record import signals
from sessions.record.events import IDLE, StateChanged
from sessions.record.journal import append_event, hold_run
from sessions.runs.approvals.lifecycle import withdraw_questions
from sessions.runs.unread_messages import set_status, unread


class Ending(NamedTuple):
    state: State
    reason: str = ""


def cancelled(by: str) -> Ending:
    return Ending(State.CANCELLED, f"Cancelled by {by}.")


@transaction.atomic
def end_run(run_id: UUID, ending: Ending, *, silent: bool = False, **only_if: Any) -> None:
    """A `silent` run, like a lost one, worked only until it was last heard from."""
    now = timezone.now()
    only_if = {"state__in": LIVE_STATES, **only_if}
    run = hold_run(run_id, **only_if)
    withdraw_questions(run)
    for message in unread(run):
        if message.withdrawn_by or ending.state == State.CANCELLED:
            set_status(message, Message.Status.WITHDRAWN)
    # A lost run may be found long after its worker went.
    until = run.heartbeat_at if silent or ending.state == State.LOST else now
    since = min(run.working_since or until, until)
    append_event(
        run_id,
        StateChanged(state=ending.state.value, reason=ending.reason),
        state=ending.state,
        error=ending.reason,
        claim=None,
        ended_at=now,
        worked=run.worked + (until - since),
        working_since=None,
    )
    Attempt.objects.filter(run_id=run_id, ended_at=None).update(ended_at=now)
    if ending.reason != IDLE:
        signals.run_ended.send(Run, run_id=run_id, state=ending.state)
