"""Real workers, each with a data folder of its own."""

import json
import signal

import pytest

from sessions.scripted.server import ScriptedModel
from tests.drills.cluster import READY, Cluster, Sqlite
from tests.support.stack import wait_for
from tests.support.steps import call, in_turn

pytestmark = pytest.mark.slow

ASKING = {"queue": "gpu", "mode": "interactive", "workspace": {"source": "empty"}}
WRITE = in_turn(call("Write", file_path="a.txt", content="a"))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machines")
    with ScriptedModel(record=True) as model:
        cluster = Cluster(folder, model, Sqlite(folder))
        try:
            yield cluster.start()
        finally:
            cluster.close()


def test_a_drained_worker_finishes_what_it_can_and_its_successor_resumes(cluster):
    logs = {"HOOKBOARD_LOG_FORMAT": "json", "HOOKBOARD_LOG_LEVEL": "info"}
    first = cluster.add_worker("gpu", "--queue=gpu,big", "--grace=600", **logs)
    quick, slow = cluster.launch(WRITE, ASKING), cluster.launch(WRITE, ASKING)
    elsewhere = cluster.launch([{"say": "Hi."}])
    quick.questions(), slow.questions()

    first.process.send_signal(signal.SIGTERM)
    wait_for(lambda: cluster.items("/workers")[0]["status"] == "draining", "the drain")
    late = cluster.launch([{"say": "Hi."}], ASKING)
    quick.answer("approve")
    quick.wait("succeeded")
    assert "shutting down" in late.get()["queued_reason"]
    assert slow.get()["state"] == "waiting"
    first.process.send_signal(signal.SIGTERM)
    assert first.process.wait(30) == 0
    assert slow.wait("stopped")["error"] == "The worker was shut down."
    assert cluster.items("/workers") == []
    lines = [json.loads(line) for line in first.log.splitlines() if READY not in line]
    assert {line.get("run_id") for line in lines} == {quick.id, slow.id, None}

    late.post("cancel")
    slow.rescript(WRITE * 3)
    assert f":{first.process.pid}" in slow.post("messages", text="Go on.")["queued_reason"]
    second = cluster.add_worker("gpu", "--queue=gpu", "--grace=1")
    slow.questions()
    second.process.send_signal(signal.SIGTERM)
    assert second.process.wait(30) == 0
    slow.wait("stopped")
    assert elsewhere.get()["queued_reason"].startswith("No worker is running.")


def test_a_worker_with_keys_of_its_own_is_refused_in_one_line(cluster):
    stranger = cluster.add_worker("other", HOOKBOARD_ENCRYPTION_KEY="")
    assert stranger.process.wait(60) == 1
    (line,) = stranger.log.splitlines()
    assert "differ in HOOKBOARD_ENCRYPTION_KEY, so it takes no runs" in line
