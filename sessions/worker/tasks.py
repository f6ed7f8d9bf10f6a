"""The Celery tasks: an attempt, a push and a replay."""

from celery import shared_task

from sessions.base.queueing import RUN_ATTEMPT, RUN_PUSH, RUN_REPLAY
from sessions.review.replay import child_process
from sessions.worker import process as worker
from sessions.workspaces.pushes import task


@shared_task(name=RUN_ATTEMPT)
def run_attempt(attempt_id: int) -> None:
    worker.execute(attempt_id)


@shared_task(name=RUN_PUSH)
def run_push(push_id: str) -> None:
    task.execute(push_id)


@shared_task(name=RUN_REPLAY)
def run_replay(replay_id: str) -> None:
    child_process.start(replay_id)
