"""A run that holds Python's global lock stops every thread of its worker."""

import sys
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from sessions.base.presence import SILENCE, beat_for
from sessions.models import Run, Worker
from tests.support.agent import write


def stalling_opener(run, built):
    usual, until = sys.getswitchinterval(), time.monotonic() + SILENCE.seconds + 6
    sys.setswitchinterval(1000)
    time.sleep(0.1)  # Threads that wait for the lock with the old interval take their turn.
    while time.monotonic() < until:
        pass
    sys.setswitchinterval(usual)
    return built


@pytest.mark.slow
def test_a_run_that_stalls_its_worker_is_not_lost(start_stack, pytestconfig):
    opener = "tests.sessions.worker.test_standby_heartbeat.stalling_opener"
    env = {"HOOKBOARD_SESSION_OPENER": opener, "PYTHONPATH": pytestconfig.rootpath}
    start_stack(env=env).launch([write("done")]).wait("succeeded")


def test_the_standby_beats_only_for_the_runs_of_its_own_process(record):
    of_earlier_process = record()
    now, long_ago = timezone.now(), timezone.now() - timedelta(minutes=1)
    Worker.objects.create(name="test", slots=1, has_credentials=True, heartbeat_at=long_ago)
    own, of_another = record(), record()
    of_another.row.attempts.update(worker="other")
    Run.objects.update(heartbeat_at=long_ago)

    beat_for("test")

    beating = [run.row.heartbeat_at > now for run in (own, of_earlier_process, of_another)]
    assert beating == [True, False, False]
    assert Worker.objects.get().heartbeat_at > now
