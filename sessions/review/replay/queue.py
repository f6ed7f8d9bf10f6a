"""Replays take turns, one at a time, and one whose worker is silent fails."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import IntegrityError, transaction
from django.utils import timezone

from sessions.base.presence import live_workers
from sessions.base.queueing import send_replay
from sessions.models import LIVE_REPLAY_STATES, Replay, ReplayState

RESEND_AFTER = timedelta(seconds=5)


def claim_replay(*, replay_id: UUID | str) -> bool:
    """Fails while another is running."""
    queued = Replay.objects.filter(id=replay_id, state=ReplayState.QUEUED)
    try:
        with transaction.atomic():
            return bool(queued.update(state=ReplayState.RUNNING, heartbeat_at=timezone.now()))
    except IntegrityError:
        return False


def keep_alive(*, replay_id: UUID | str) -> bool:
    running = Replay.objects.filter(id=replay_id, state=ReplayState.RUNNING)
    return bool(running.update(heartbeat_at=timezone.now()))


def end_replay(*, replay_id: UUID | str, state: ReplayState, error: str = "") -> bool:
    live = Replay.objects.filter(id=replay_id, state__in=LIVE_REPLAY_STATES)
    return bool(live.update(state=state, error=error, ended_at=timezone.now()))


def send_next() -> None:
    if replay := Replay.objects.filter(state=ReplayState.QUEUED).order_by("created_at").first():
        keep = Replay.objects.filter(id=replay.id, state=ReplayState.QUEUED)
        keep.update(heartbeat_at=timezone.now())
        send_replay(replay.id)


def reap_replays(*, silent_since: datetime) -> None:
    """Fails a replay whose worker is silent, and sends a queued one again: Redis may lose tasks."""
    live = list(Replay.objects.filter(state__in=LIVE_REPLAY_STATES).order_by("created_at"))
    for replay in live:
        if replay.state == ReplayState.RUNNING:
            if replay.heartbeat_at < silent_since:
                error = "Its worker gave no sign of life. It may have crashed."
                end_replay(replay_id=replay.id, state=ReplayState.FAILED, error=error)
            return
    due = live and live[0].heartbeat_at < timezone.now() - RESEND_AFTER
    if due and any(worker.free for worker in live_workers()):
        send_next()
