"""Celery's worker, run inside our process. No other module uses Celery's private names.

Celery's own program will not do, because it answers a signal by waiting for tasks to finish.
"""

from collections.abc import Callable
from inspect import signature

import celery
from celery.worker import state
from celery.worker.consumer import Consumer

from hooks_registry.errors import HookboardError


def create_worker(
    *, slots: int, queues: list[str], on_ready: Callable[[], None]
) -> Callable[[], None]:
    """Returns the function that runs the worker. Refuses a Celery that lacks what we use."""
    missing = [name for name in ("should_stop", "active_requests") if not hasattr(state, name)]
    if "timer" not in signature(Consumer).parameters:
        missing.append("Consumer.timer")
    if missing:
        raise HookboardError(
            f"Celery {celery.__version__} has no {', '.join(missing)}, which the worker needs. "
            "Install the version that uv.lock names."
        )

    def ready(consumer: Consumer) -> None:
        # A pool thread cannot wake Celery's loop, which would leave a free slot idle for a second.
        consumer.timer.call_repeatedly(0.1, lambda: None)
        on_ready()

    return celery.current_app.WorkController(
        concurrency=slots,
        queues=queues,
        ready_callback=ready,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start


def stop_taking_tasks() -> None:
    # The flag holds an exit status, so 0 sets it too.
    state.should_stop = 0  # type: ignore[assignment]


def has_active_tasks() -> bool:
    return bool(state.active_requests)
