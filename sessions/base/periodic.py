"""Periodic background work, each job on its own thread so that it never waits behind a run."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta

from django.db import connections

logger = logging.getLogger(__name__)


def repeat(work: Callable[[], None], *, every: timedelta, until: threading.Event) -> None:
    def loop() -> None:
        failing = False
        while not until.wait(every.total_seconds()):
            try:
                work()
                failing = False
            except Exception as error:
                if not failing:
                    logger.warning("Upkeep failed, and will be tried again: %r", error)
                failing = True
                connections.close_all()

    threading.Thread(target=loop, name="upkeep", daemon=True).start()
