"""Marks silent runs lost and sends queued ones again. Any number of reapers may run."""

import threading
from contextlib import suppress
from datetime import datetime, timedelta

from django.utils import timezone

from sessions.automation.schedules import firing
from sessions.automation.webhooks import sending
from sessions.base.lease import RUN_LEASE
from sessions.base.periodic import repeat
from sessions.base.presence import HEARTBEAT, SILENCE, placeable
from sessions.base.queueing import send_attempt
from sessions.models import State, Worker
from sessions.record.journal import Superseded
from sessions.review.replay.queue import reap_replays
from sessions.runs.approvals.lifecycle import expire_push_questions
from sessions.runs.endings import Ending, end_run
from sessions.workspaces.forges import polling
from sessions.workspaces.pushes.services import reap_pushes

_ROUND = timedelta(seconds=2)


def start() -> None:
    """Starts the reaper, schedules, webhooks and polling. Each web process and worker does."""
    repeat(Reaper().round, every=_ROUND, until=threading.Event())
    firing.start()
    sending.start()
    polling.start()


class Reaper:
    """Each round ends the runs, pushes and replays whose worker's heartbeat has stopped."""

    def __init__(self) -> None:
        self._awake_since = timezone.now()
        self._last_round: datetime | None = self._awake_since
        """None after a round that failed."""

    def round(self) -> None:
        last, self._last_round = self._last_round, None
        resend_queued()
        # A write before the clock is read, so that a wait for SQLite's lock counts as an outage.
        Worker.objects.filter(heartbeat_at__lt=timezone.now() - timedelta(days=1)).delete()
        now = timezone.now()
        # After a laptop's sleep or a database outage, workers first get a chance to speak.
        if last is None or now - last > SILENCE / 2:
            self._awake_since = now
        if now - self._awake_since > 2 * HEARTBEAT:
            reap_silent(now - SILENCE)
            reap_pushes(silent_since=now - SILENCE)
            expire_push_questions()
            reap_replays(silent_since=now - SILENCE)
        self._last_round = now


def reap_silent(since: datetime) -> None:
    for run in RUN_LEASE.expired(since):
        reason = (
            f"The worker {run.latest_attempt().worker} gave no sign of life for "
            f"{SILENCE.seconds} seconds. It may have crashed, or lost the database."
        )
        with suppress(Superseded):
            end_run(run.id, Ending(State.LOST, reason), claim=run.claim, heartbeat_at__lt=since)


def resend_queued() -> None:
    """Sends queued runs' tasks again, up to the free slots, as Redis may have lost them."""
    for run in placeable(RUN_LEASE.due_for_resend().defer("prompt", "origin")):
        if RUN_LEASE.take_resend(run.id):
            send_attempt(run.latest_attempt().pk)
