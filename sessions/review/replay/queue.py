"""Replays take turns, one at a time, and one whose worker is silent fails."""

from datetime import datetime
from uuid import UUID

from django.utils import timezone

from sessions.base.lease import REPLAY_LEASE
from sessions.base.presence import slot_is_free
from sessions.base.queueing import send_replay
from sessions.models import LIVE_REPLAY_STATES, Replay, ReplayState


def end_replay(*, replay_id: UUID | str, state: ReplayState, error: str = "") -> bool:
    live = Replay.objects.filter(id=replay_id, state__in=LIVE_REPLAY_STATES)
    return bool(live.update(state=state, error=error, ended_at=timezone.now()))


def send_next() -> None:
    if replay := REPLAY_LEASE.queued().first():
        REPLAY_LEASE.queued().filter(id=replay.id).update(heartbeat_at=timezone.now())
        send_replay(replay.id)


def reap_replays(*, silent_since: datetime) -> None:
    """Fails a replay whose worker is silent. If none is running, resends the oldest queued one."""
    if REPLAY_LEASE.held().exists():
        for replay in REPLAY_LEASE.expired(silent_since):
            error = "Its worker gave no sign of life. It may have crashed."
            end_replay(replay_id=replay.id, state=ReplayState.FAILED, error=error)
        return
    oldest = REPLAY_LEASE.queued().first()
    if oldest and slot_is_free() and REPLAY_LEASE.take_resend(oldest.id):
        send_replay(oldest.id)
