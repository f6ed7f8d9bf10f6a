"""Which workers are alive, and whether one of them can take a given run."""

import os
from collections.abc import Iterable, Iterator
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.utils import timezone

from sessions.base.lease import PUSH_LEASE, REPLAY_LEASE, RUN_LEASE
from sessions.isolation import has_credentials, sandbox_problem
from sessions.models import Attempt, Run, Secret, Worker
from sessions.specs.definition import DEFAULT_QUEUE
from sessions.specs.field_types import API_KEY_SECRET

HEARTBEAT = timedelta(seconds=3)
SILENCE = timedelta(seconds=20)
"""A worker or run that is silent this long is taken for dead."""


def live_workers() -> list[Worker]:
    return list(Worker.objects.filter(heartbeat_at__gt=timezone.now() - SILENCE).order_by("name"))


def slot_is_free() -> bool:
    return any(worker.free for worker in live_workers())


def beat_for(name: str) -> None:
    """Renews the leases of a worker that is too busy to, but not of an earlier one of that name."""
    for worker in Worker.objects.filter(name=name):
        held = Attempt.objects.filter(worker=name, started_at__gte=worker.started_at, ended_at=None)
        RUN_LEASE.renew(attempts__in=held)
        Worker.objects.filter(name=name).update(heartbeat_at=timezone.now())
    # Pushes and replays name no worker. Those of a dead one are reaped once the stall is over.
    PUSH_LEASE.renew()
    REPLAY_LEASE.renew()


def _serving(queue: str | None, workers: Iterable[Worker]) -> list[Worker]:
    return [worker for worker in workers if queue is None or queue in worker.queues]


def suits(worker: Worker, run: Run) -> bool:
    """Whether the worker serves the run's queue and holds its workspace, if it has one."""
    return run.queue in worker.queues and run.data_folder in ("", worker.data_folder)


def shares_disk(queue: str | None = None) -> bool:
    """Whether what this process sees on disk is what the queue's workers will see."""
    if known := _serving(queue, Worker.objects.all()):
        return all(worker.data_folder == settings.DATA_FOLDER_ID for worker in known)
    # No other machine can reach a database file or a unix socket.
    return connection.vendor == "sqlite" or settings.REDIS_URL.startswith("unix:")


def credentials_available(queue: str | None = None) -> bool:
    workers = _serving(queue, live_workers())
    return (
        has_credentials(os.environ)
        or Secret.objects.filter(name=API_KEY_SECRET).exists()
        or any(worker.has_credentials for worker in workers)
        # A worker that starts later may have credentials, and refuses the run if not.
        or (queue is not None and not workers and not shares_disk(queue))
    )


def sandbox_unavailable(queue: str | None = None) -> str | None:
    """Why no worker can start the sandbox. With no worker yet, this machine may stand in."""
    problems = [worker.sandbox_problem for worker in _serving(queue, live_workers())]
    if not problems:
        return sandbox_problem() if shares_disk(queue) else None
    return problems[0] if all(problems) else None


def placeable(runs: Iterable[Run]) -> Iterator[Run]:
    """The runs for which a suitable worker has a free slot. The others hold up nobody."""
    workers = [worker for worker in live_workers() if worker.free]
    for run in runs if workers else ():
        if worker := next((each for each in workers if each.free and suits(each, run)), None):
            worker.busy += 1
            yield run


def why_queued(run: Run) -> str:
    workers = [worker for worker in live_workers() if suits(worker, run)]
    named = run.queue != DEFAULT_QUEUE
    of_queue = f" for the queue {run.queue}" * named
    command = "hookboard worker" + f" --queue {run.queue}" * named
    if not workers and run.data_folder:
        holder = run.attempts.exclude(worker="").order_by("number").last()
        return (
            f"Its workspace is in the data folder of {holder.worker if holder else 'a worker'}, "
            f"where no worker is running{of_queue}. Start one on that folder with `{command}`. "
            "If the folder is gone, so is the workspace: cancel this run and launch a new one."
        )
    if not workers:
        return f"No worker is running{of_queue}. Start one with: {command}"
    taking = [worker for worker in workers if worker.takes_runs]
    if not taking:
        first = workers[0]
        why = first.key_problem or "It is shutting down, and takes no more runs."
        return f"Waiting for the worker {first.name}. {why}"
    if not any(worker.free for worker in taking):
        where = f" on {taking[0].name}, which holds its workspace" if run.data_folder else ""
        return (
            f"All {sum(worker.slots for worker in taking)} worker slots{of_queue} are taken{where}."
            " A run that waits for a person keeps its slot."
        )
    return f"Waiting for a worker{of_queue} to pick it up."
