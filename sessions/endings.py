"""The one way a run ends, whoever ends it."""

from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from sessions.events import StateChanged
from sessions.journal import append_event
from sessions.models import LIVE_STATES, Attempt, State


class Ending(NamedTuple):
    state: State
    reason: str = ""


def cancelled(by: str) -> Ending:
    return Ending(State.CANCELLED, f"Cancelled by {by}.")


@transaction.atomic
def end_run(run_id: UUID, ending: Ending, **only_if: Any) -> None:
    now = timezone.now()
    append_event(
        run_id,
        StateChanged(state=ending.state.value, reason=ending.reason),
        {"state__in": LIVE_STATES, **only_if},
        state=ending.state,
        error=ending.reason,
        claim=None,
        ended_at=now,
    )
    Attempt.objects.filter(run_id=run_id, ended_at=None).update(ended_at=now)
