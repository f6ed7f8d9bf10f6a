"""`hookboard worker`: a Celery worker that runs attempts."""

import functools
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from django.conf import settings
from pydantic import TypeAdapter, ValidationError

from dashboard.cli.launcher.migration import migrate
from dashboard.cli.launcher.redis_server import require_redis
from dashboard.cli.launcher.supervisor import Lifeline, interrupt_on_signals
from dashboard.installation import SetupError, config_dir, make_private_folder
from hooks_registry.registry.schema import Name
from sessions.base.keys import key_problem
from sessions.base.queueing import routes
from sessions.specs.definition import DEFAULT_QUEUE
from sessions.worker import embedded_celery, process

logger = logging.getLogger(__name__)


def run(
    *, concurrency: int, lifeline_fd: int | None, queue: list[str] | None = None, grace: int = 20
) -> NoReturn:
    queues = _queue_names(queue or [DEFAULT_QUEUE])
    # The sandbox hides only folders that exist, and a first login may come during a run.
    with suppress(OSError):
        make_private_folder(config_dir())
    on_ready: Callable[[], None]
    if lifeline_fd is None:
        require_redis(settings.REDIS_URL)
        migrate()
        if problem := key_problem():
            raise SetupError(problem)
        notice = f"Worker ready, with {concurrency} slots. Queues: {', '.join(queues)}."
        on_ready = functools.partial(print, notice, flush=True)
    else:
        on_ready = Lifeline(lifeline_fd).report_ready
        grace = 0  # Stopping `up` stops everything promptly.

    consume = embedded_celery.create_worker(
        slots=concurrency, queues=routes(queues, settings.DATA_FOLDER_ID), on_ready=on_ready
    )
    consumer = threading.Thread(target=consume, name="celery", daemon=True)
    status = 1
    try:
        interrupt_on_signals()
        process.start(slots=concurrency, queues=queues)
        consumer.start()
        consumer.join()
    except KeyboardInterrupt:
        status = 0
    embedded_celery.stop_taking_tasks()
    _drain(grace)
    process.shut_down()
    sys.stdout.flush()
    # An orderly exit would wait for a pool thread that a hook has left hanging.
    os._exit(status)


def _queue_names(typed: list[str]) -> list[str]:
    names = " ".join(typed).replace(",", " ").split()
    try:
        return list(dict.fromkeys(TypeAdapter(list[Name]).validate_python(names or [""])))
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise SetupError(f"--queue: {problem}") from None


def _drain(grace: int) -> None:
    deadline = time.monotonic() + grace

    def hurry(number: int, frame: object) -> None:
        nonlocal deadline
        deadline = 0

    def busy() -> bool:
        return process.is_busy() or embedded_celery.has_active_tasks()  # Pushes count too.

    signal.signal(signal.SIGINT, hurry)
    signal.signal(signal.SIGTERM, hurry)
    process.drain()
    if grace and busy():
        logger.warning("Draining: live runs have %d s to end. Signal again to stop now.", grace)
    while busy() and time.monotonic() < deadline:
        time.sleep(0.05)
