"""Whose session it is, and how it ends: by a goodbye, or by a silence from which it may return."""

import threading
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from hooks_registry.errors import Conflict, Forbidden, NotFound
from hooks_registry.models import Actor
from hooks_registry.secrecy.redaction import cut, redact
from sessions.agent.remote import wire
from sessions.base.periodic import repeat
from sessions.configuration.baseline import current_baseline
from sessions.configuration.secrets import current_masker
from sessions.models import LIVE_STATES, Attempt, ClientSession, Run, State
from sessions.models.choices import Driver
from sessions.record.events import IDLE, AgentText, Notice, StateChanged, ToolCall, UserMessage
from sessions.record.journal import Superseded, append_event, hold_run
from sessions.runs.authority import require_launch
from sessions.runs.endings import Ending, end_run

SILENCE = timedelta(seconds=4.5 * wire.HEARTBEAT_SECONDS)
_ROUND = timedelta(seconds=3)
_MID_TURN = (
    "Its machine fell silent before the agent had finished. It may be asleep, offline or logged "
    "out, or the session was killed. The run goes on if it comes back."
)


def require_switched_on() -> None:
    if not current_baseline().allows_own_sessions:
        raise Forbidden(
            "This installation does not allow sessions that people start themselves. An admin "
            "can turn them on in the baseline."
        )


def hold_session(session_id: UUID, person: Actor, *, closing: bool = False) -> ClientSession:
    """Locks the run of the person's own open session, until the transaction ends."""
    own = Run.objects.filter(attempts__client=session_id, author=person).select_related("spec")
    if (run := own.select_for_update(of=["self"]).first()) is None:
        raise NotFound("You have no such session. Its run may have been deleted.")
    session = ClientSession.objects.select_related("attempt").get(id=session_id)
    run.author, session.attempt.run = person, run
    if closing:
        return session
    if session.closed or run.workspace_removed:
        raise Conflict("This session has ended, or was resumed elsewhere. Start it again.")
    require_launch(run.spec, person)
    if not run.is_live and not run.cancelled_by:
        require_switched_on()
        append_event(run.id, Notice(text="Its machine is back, and the session goes on."))
        go_live(session.attempt)
        run.refresh_from_db()
    return session


def go_live(attempt: Attempt, **changes: Any) -> None:
    now = timezone.now()
    Attempt.objects.filter(id=attempt.pk).update(ended_at=None)
    changes |= {"error": "", "ended_at": None, "working_since": now, "heartbeat_at": now}
    running = State.RUNNING
    append_event(attempt.run_id, StateChanged(state=running.value), state=running, **changes)


@transaction.atomic
def close_session(*, session_id: UUID, closing: wire.Closing, person: Actor) -> wire.Receipt:
    session = hold_session(session_id, person, closing=True)
    run = session.attempt.run
    if not (session.closed or run.cancelled_by or run.workspace_removed):
        if not run.is_live:
            go_live(session.attempt)  # So that the true ending takes the place of the silence.
        reason = cut(redact(closing.reason, current_masker()), 2000)
        end_run(run.id, Ending(State(closing.state), reason))
    ClientSession.objects.filter(id=session_id).update(closed=True)
    return wire.Receipt(cancelled_by=run.cancelled_by)


def start() -> None:
    """Only web processes watch: while none is up, no client could have been heard."""
    repeat(SilenceWatch().round, every=_ROUND, until=threading.Event())


class SilenceWatch:
    """Ends the sessions that were silent for all of a time in which this process listened."""

    def __init__(self) -> None:
        self._listening_since = self._last_round = timezone.now()

    def round(self) -> None:
        now = timezone.now()
        if now - self._last_round > 5 * _ROUND:  # The server slept, or lost its database.
            self._listening_since = now
        end_silent(now - SILENCE if now - self._listening_since > SILENCE else None)
        self._last_round = now


def end_silent(since: datetime | None) -> None:
    """With no `since` it only reads, which shows that the database is there."""
    live = Run.objects.filter(state__in=LIVE_STATES).exclude(driver=Driver.WORKER)
    for run_id, heard_at in list(live.values_list("id", "heartbeat_at")):
        if since and heard_at < since:
            with suppress(Superseded), transaction.atomic():
                end_in_silence(hold_run(run_id, heartbeat_at=heard_at))


def end_in_silence(run: Run) -> None:
    """The caller holds the run. A laptop sleeps often, so only work that was cut off is news."""
    marks = [each.type for each in (UserMessage, ToolCall, AgentText)]
    stopped = Q(type=StateChanged.type, data__state=State.STOPPED.value)
    latest = run.events.filter(Q(type__in=marks) | stopped).order_by("seq").last()
    person = run.author
    if not person.is_active or person.role == "viewer" or not run.spec.lets_launch(person):
        reason = f"{person} may no longer use {run.spec.name}, so the session's calls are denied."
    elif latest and latest.type in (UserMessage.type, ToolCall.type):
        reason = _MID_TURN
    else:
        reason = IDLE
    end_run(run.id, Ending(State.STOPPED, reason), silent=True)
