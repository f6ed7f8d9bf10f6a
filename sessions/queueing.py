"""Sending an attempt to the workers."""

import logging

from celery import current_app

logger = logging.getLogger(__name__)

RUN_ATTEMPT = "sessions.tasks.run_attempt"


def send_attempt(attempt_id: int) -> None:
    """If Redis is away, the run stays queued and the reaper sends it again."""
    try:
        current_app.send_task(RUN_ATTEMPT, args=[attempt_id])
    except Exception as error:
        logger.warning("A run stays queued, as Redis does not answer: %r", error)
