"""Sending tasks to the workers. If Redis is away, the reaper sends them again."""

import logging
from collections.abc import Iterable
from uuid import UUID

from celery import current_app

from sessions.base.presence import live_workers
from sessions.models import Run

logger = logging.getLogger(__name__)

# These are no import paths. Messages that an earlier release left in Redis carry these names.
RUN_ATTEMPT = "sessions.tasks.run_attempt"
RUN_PUSH = "sessions.tasks.run_push"
RUN_REPLAY = "sessions.tasks.run_replay"


def _route(queue: str = "", data_folder: str = "") -> str:
    """Celery's queue for the workers that serve `queue` and have `data_folder`. Blank is any."""
    return f"hookboard/{queue}/{data_folder}" if queue or data_folder else "hookboard"


def routes(queues: Iterable[str], data_folder: str) -> list[str]:
    """The names of all the Celery queues that a worker consumes."""
    return [_route(queue, folder) for queue in ("", *queues) for folder in ("", data_folder)]


def send_attempt(attempt_id: int) -> None:
    for place in Run.objects.filter(attempts=attempt_id).values_list("queue", "data_folder"):
        _send(RUN_ATTEMPT, attempt_id, "run", _route(*place))


def send_push(push_id: UUID) -> None:
    """Queues a push, preferring the run's own worker, which is known to reach the repository."""
    held = Run.objects.filter(pushes=push_id).values_list("data_folder", flat=True).first()
    there = any(worker.data_folder == held and worker.takes_runs for worker in live_workers())
    _send(RUN_PUSH, str(push_id), "push", _route(data_folder=held if held and there else ""))


def send_replay(replay_id: UUID) -> None:
    _send(RUN_REPLAY, str(replay_id), "replay", _route())


def _send(task: str, key: int | str, noun: str, route: str) -> None:
    try:
        current_app.send_task(task, args=[key], queue=route)
    except Exception as error:
        logger.warning("A %s stays queued, as Redis does not answer: %r", noun, error)
