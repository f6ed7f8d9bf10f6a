from celery import shared_task

from sessions import worker
from sessions.queueing import RUN_ATTEMPT


@shared_task(name=RUN_ATTEMPT)
def run_attempt(attempt_id: int) -> None:
    worker.execute(attempt_id)
