"""A worker's side of a replay: a process of its own, which takes no slot and no lock from runs."""

import subprocess
import sys
import threading
from contextlib import suppress

from django.db import Error as DatabaseError
from django.db import connections

from sessions.base.lease import REPLAY_LEASE
from sessions.base.presence import HEARTBEAT
from sessions.models import ReplayState
from sessions.review.replay.queue import end_replay, send_next


def start(replay_id: str) -> None:
    """A repeated task finds the replay taken, and does nothing."""
    try:
        if REPLAY_LEASE.take(replay_id):
            threading.Thread(target=_attend, args=[replay_id], name="replay", daemon=True).start()
    finally:
        connections.close_all()


def _attend(replay_id: str) -> None:
    command = [sys.executable, "-P", "-m", "django", "work_on_replay", replay_id]
    try:
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(HEARTBEAT.total_seconds())
                with suppress(DatabaseError):
                    if not REPLAY_LEASE.renew(id=replay_id):
                        process.kill()
        error = f"Its process ended with status {process.returncode}. The worker's log says why."
        end_replay(replay_id=replay_id, state=ReplayState.FAILED, error=error)
        send_next()
    finally:
        connections.close_all()
