"""The life of a worker process: its runs, its heartbeat, its sweeping and its shutdown."""

import logging
import os
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connections
from django.utils import timezone

from sessions.base import log_masking
from sessions.base.keys import key_problem
from sessions.base.lease import RUN_LEASE
from sessions.base.periodic import repeat
from sessions.base.presence import HEARTBEAT
from sessions.configuration.secrets import current_masker
from sessions.isolation import has_credentials, sandbox_problem
from sessions.models import LIVE_STATES, Attempt, Run, State, Worker
from sessions.runs.attempt_folders import attempts_folder, end_sessions, remove
from sessions.runs.endings import Ending
from sessions.worker import reaper
from sessions.worker.attempt.claim import Claim
from sessions.worker.attempt.runner import Runner
from sessions.worker.attempt.workspace import take_changes
from sessions.worker.disk_use import DiskUpkeep
from sessions.worker.standby import Standby
from sessions.workspaces.pushes.task import sweep_ended_pushes

NAME = f"{socket.gethostname()}:{os.getpid()}"
SHUTDOWN_SECONDS = 8
_SHUT_DOWN = Ending(State.STOPPED, "The worker was shut down.")

logger = logging.getLogger(__name__)
_standby = Standby(NAME)

_runners: set[Runner] = set()
_draining = threading.Event()
_ending = threading.Event()
_over = threading.Event()
_beating = threading.Lock()


def start(*, slots: int, queues: Sequence[str]) -> None:
    log_masking.install()
    fields = {
        "slots": slots,
        "queues": list(queues),
        "data_folder": settings.DATA_FOLDER_ID,
        "started_at": timezone.now(),
        "has_credentials": has_credentials(os.environ),
        "sandbox_problem": sandbox_problem() or "",
        "key_problem": "",
    }

    disk = DiskUpkeep()

    def beat() -> None:
        now = timezone.now()
        claims = [runner.context.claim.token for runner in _runners.copy()]
        RUN_LEASE.renew(claim__in=claims)
        if (problem := key_problem()) and problem != fields["key_problem"]:
            logger.error(problem)
        fields.update(key_problem=problem, draining=_draining.is_set(), busy=len(claims))
        fields.update(disk=disk.sizes)
        with _beating:
            if not _over.is_set():
                Worker.objects.update_or_create(name=NAME, defaults={**fields, "heartbeat_at": now})
                _standby.report_beat()

    def look_around() -> None:
        sweep_ended_attempts()
        sweep_ended_pushes()
        if fields["sandbox_problem"]:
            fields["sandbox_problem"] = sandbox_problem() or ""

    beat()
    repeat(beat, every=HEARTBEAT, until=_over)
    repeat(look_around, every=timedelta(seconds=5), until=_draining)
    repeat(disk.round, every=timedelta(seconds=2), until=_draining)
    reaper.start()


def execute(attempt_id: int) -> None:
    try:
        claim = None if _draining.is_set() or key_problem() else Claim.take(attempt_id, NAME)
    finally:
        connections.close_all()
    if claim is None:
        return
    runner = Runner(claim, NAME)
    _runners.add(runner)
    logged = log_masking.current_run.set(str(claim.run_id))
    try:
        logger.info("Run %s started, attempt %d.", claim.run_id, claim.attempt.number)
        if _ending.is_set():
            runner.context.asked_to_end = _SHUT_DOWN
        runner.run()
        ending = runner.context.ending
        logger.info("Run %s ended as %s.", claim.run_id, ending and ending.state)
    finally:
        _runners.discard(runner)
        log_masking.current_run.reset(logged)


def sweep_ended_attempts() -> None:
    """A crash leaves the CLI's files behind, in clear, and the changes unrecorded."""
    folders = {int(path.name): path for path in attempts_folder().glob("[0-9]*")}
    live = set(Attempt.objects.filter(id__in=folders, ended_at=None).values_list("id", flat=True))
    # A runner here that has lost its claim clears up after itself.
    own = {runner.context.claim.attempt.pk for runner in _runners.copy()}
    for attempt_id in folders.keys() - live - own:
        end_sessions(folders[attempt_id])
        # A follow-up that is under way records them when it ends.
        ended = Run.objects.filter(attempts=attempt_id).exclude(state__in=LIVE_STATES)
        if run := ended.first():
            take_changes(run, current_masker())
        remove(folders[attempt_id])


def drain() -> None:
    """Takes no more runs. The live ones go on, and keep their heartbeat."""
    _draining.set()


def is_busy() -> bool:
    return bool(_runners)


def shut_down() -> None:
    """Takes no more runs, and ends the live ones as stopped."""
    _draining.set()
    _ending.set()
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    while _runners and time.monotonic() < deadline:
        for runner in _runners.copy():
            runner.context.asked_to_end = _SHUT_DOWN
        time.sleep(0.05)
    with _beating, suppress(DatabaseError):
        _over.set()
        _standby.end()
        Worker.objects.filter(name=NAME).delete()
