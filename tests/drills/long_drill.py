"""`make drill`. Its name keeps it out of `make test`."""

import time

import pytest

from tests.drills.evidence import assert_sound, held, release, write, written
from tests.drills.storm import storm

FAULTS = [
    "redis",
    "kill",
    "web",
    "cancel",
    "database",
    "pause",
    "kill",
    "redis",
    "freeze",
    "cancel",
]


@pytest.fixture(scope="module", autouse=True)
def workers(cluster):
    return cluster.start_workers(one=3, other=3)


@pytest.mark.timeout(3600)
def test_200_runs_over_two_workers_with_faults_injected(cluster):
    endings, injected = storm(cluster, runs=200, faults=FAULTS, batch=10)
    print(f"\n{cluster.database.name}: endings {dict(endings)}; faults {dict(injected)}")


@pytest.mark.timeout(400)
def test_the_cause_outlasts_an_outage_long_enough_for_the_reapers(cluster):
    run = held(cluster, write("after"))
    with cluster.database.away():
        release(run)
        time.sleep(45)
    assert "could not be" in run.wait("failed")["error"]
    assert written(run) == {"before"}
    assert_sound(run)
