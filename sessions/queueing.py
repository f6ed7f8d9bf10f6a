"""Sending attempts, pushes and replays to workers. If Redis is away, the reaper sends them again."""

import logging
from uuid import UUID

from celery import current_app

logger = logging.getLogger(__name__)

RUN_ATTEMPT = "sessions.tasks.run_attempt"
RUN_PUSH = "sessions.tasks.run_push"
RUN_REPLAY = "sessions.tasks.run_replay"


def send_attempt(attempt_id: int) -> None:
    _send(RUN_ATTEMPT, attempt_id, "run")


def send_push(push_id: UUID) -> None:
    _send(RUN_PUSH, str(push_id), "push")


def send_replay(replay_id: UUID) -> None:
    _send(RUN_REPLAY, str(replay_id), "replay")


def _send(task: str, key: int | str, noun: str) -> None:
    try:
        current_app.send_task(task, args=[key])
    except Exception as error:
        logger.warning("A %s stays queued, as Redis does not answer: %r", noun, error)
