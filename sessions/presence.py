"""Which workers are alive, and what a run could expect of them."""

import os
from datetime import timedelta

from django.utils import timezone

from sessions.isolation import has_credentials, sandbox_problem
from sessions.models import Secret, Worker
from sessions.variables import API_KEY_SECRET

HEARTBEAT = timedelta(seconds=3)
SILENCE = timedelta(seconds=20)
"""A worker or run that is silent this long is taken for dead."""


def live_workers() -> list[Worker]:
    return list(Worker.objects.filter(heartbeat_at__gt=timezone.now() - SILENCE).order_by("name"))


def credentials_available() -> bool:
    return (
        has_credentials(os.environ)
        or Secret.objects.filter(name=API_KEY_SECRET).exists()
        or any(worker.has_credentials for worker in live_workers())
    )


def sandbox_unavailable() -> str | None:
    """Why no worker can start the sandbox. With no worker yet, this machine stands in."""
    problems = [worker.sandbox_problem for worker in live_workers()]
    if not problems:
        return sandbox_problem()
    return problems[0] if all(problems) else None


def why_queued() -> str:
    workers = live_workers()
    if not workers:
        return "No worker is running. Start one with: hookboard worker"
    slots = sum(worker.slots for worker in workers)
    if sum(worker.busy for worker in workers) >= slots:
        return f"All {slots} worker slots are taken. A run that waits for a person keeps its slot."
    return "Waiting for a worker to pick it up."
