"""`hookboard worker`: a Celery worker that runs attempts."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from celery.worker import state
from celery.worker.consumer import Consumer
from django.conf import settings

from dashboard.celery import app
from dashboard.launcher.lifeline import Lifeline, interrupt_on_signals
from dashboard.launcher.migration import migrate
from dashboard.launcher.redis_server import require_redis
from sessions import worker


def run(*, concurrency: int, lifeline_fd: int | None) -> NoReturn:
    on_ready: Callable[[], None]
    if lifeline_fd is None:
        require_redis(settings.REDIS_URL)
        migrate()
        on_ready = functools.partial(print, f"Worker ready, with {concurrency} slots.", flush=True)
    else:
        on_ready = Lifeline(lifeline_fd).report_ready

    def consuming(consumer: Consumer) -> None:
        # A pool thread cannot wake Celery's loop, which would leave a free slot idle for a second.
        consumer.timer.call_repeatedly(0.1, lambda: None)
        on_ready()

    # Embedded, because Celery's own program answers a signal by waiting for tasks to finish.
    celery = app.WorkController(
        concurrency=concurrency,
        ready_callback=consuming,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    consumer = threading.Thread(target=celery.start, name="celery", daemon=True)
    status = 1
    try:
        interrupt_on_signals()
        worker.start(slots=concurrency)
        consumer.start()
        consumer.join()
    except KeyboardInterrupt:
        status = 0
    # Celery's flag holds an exit status; any number stops it taking tasks.
    state.should_stop = 0  # type: ignore[assignment]
    worker.shut_down()
    sys.stdout.flush()
    # An orderly exit would wait for a pool thread that a hook has left hanging.
    os._exit(status)
