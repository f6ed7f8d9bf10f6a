"""Each part fails in turn. One file, so that all the drills share a cluster's start."""

import json
import shutil
import socket
import time
from types import SimpleNamespace

import psutil
import pytest
from celery import Celery
from channels_redis.pubsub import RedisPubSubChannelLayer
from playwright.sync_api import expect
from redis import Redis
from websockets.exceptions import ConnectionClosed

from dashboard.server.sockets import STALL_SECONDS
from sessions.base.queueing import RUN_ATTEMPT
from tests.drills.dying import kill_and_freeze
from tests.drills.evidence import (
    BASH,
    HOLD,
    assert_sound,
    events_until,
    held,
    is_alive,
    release,
    write,
    written,
)
from tests.drills.storm import storm
from tests.support.agent import bash
from tests.support.stack import accepted, wait_for

pytestmark = [pytest.mark.sandbox, pytest.mark.slow, pytest.mark.timeout(400)]


@pytest.fixture(scope="module", autouse=True)
def workers(cluster):
    return cluster.start_workers(large=3, small=1)


@pytest.fixture(scope="module")
def drill(cluster, workers):
    return kill_and_freeze(cluster, *workers)


def test_their_runs_are_lost_within_30_seconds_with_the_reason(drill):
    assert [ending["state"] for ending in drill.endings] == ["lost"] * 4
    assert drill.seconds < 30
    for ending, name in zip(drill.endings, [drill.names[0]] * 3 + drill.names[1:], strict=True):
        assert f"{name}gave no sign of life" in ending["error"]


def test_a_killed_workers_agents_and_commands_are_dead(drill):
    assert len(drill.of_killed) >= 5
    assert drill.survivors == []
    assert [written(run) for run in drill.runs] == [{"before"}, {"before"}, set()]


def test_a_killed_workers_transcripts_are_whole(drill):
    for run, earlier in zip(drill.runs, drill.earlier, strict=True):
        assert run.events()[: len(earlier)] == earlier
        assert_sound(run)
    lines = [(line["event"], line["tool"]) for line in drill.runs[0].transcript()]
    assert lines == [
        ("pre_tool_use", "Write"),
        ("post_tool_use", "Write"),
        ("pre_tool_use", "Bash"),
    ]


def test_a_killed_workers_question_takes_no_answer(cluster, drill):
    answer = cluster.api.post(f"/approvals/{drill.question['id']}", json={"answer": "approve"})
    assert answer.status_code == 409


def test_a_thawed_worker_runs_no_further_call(drill):
    assert written(drill.sleeper) == {"before"}
    later = drill.sleeper.events()[len(drill.sleepers_events) :]
    assert [event for event in later if event["type"] != "phase"] == []
    assert_sound(drill.sleeper)


def test_a_follow_up_resumes_a_lost_run(drill):
    run = drill.runs[1]
    release(run)
    run.post("messages", text="Please go on.")
    run.wait("succeeded")
    assert written(run) == {"before", "after"}
    resumed = next(r for r in run.stack.model.requests if "Please go on." in str(r["messages"]))
    assert "before.txt" in str(resumed["messages"])
    assert len([event for event in run.events("decision") if "before.txt" in str(event)]) == 1
    assert_sound(run, attempts=2)


def test_a_follow_up_finds_the_machine_that_has_its_workspace(cluster, drill):
    run = drill.own_folder
    [run.workspace] = drill.killed.data_dir.glob(f"workspaces/{run.id}")
    steps = [{"say": "Ready."}]
    # Left to chance, one of three would go to the other worker.
    for name in ("one", "two", "three"):
        run.rescript(steps := [*steps, write(name, name), {"say": "Done."}])
        run.post("messages", text=f"Write {name}.")
        run.wait("succeeded")
    assert written(run) == {"one", "two", "three"}
    assert accepted(cluster.api.get(f"/runs/{run.id}/files/three.txt")).text == "three"
    assert "+two" in accepted(cluster.api.get(f"/runs/{run.id}/diff")).text
    assert not list(cluster.data_dir.glob("workspaces/*"))

    shutil.rmtree(run.workspace)
    run.post("messages", text="Write more.")
    assert "workspace is gone" in run.wait("failed")["error"]


def test_redis_restarts_empty(cluster):
    live = [held(cluster, write("after")) for _ in range(3)]
    asking = cluster.launch([write("asked")], {"mode": "interactive"})
    asking.questions()
    queued = cluster.launch([write("queued")])
    assert queued.get()["state"] == "queued"
    with cluster.watch(live[0]) as during, cluster.watch(queued) as afterwards:
        cluster.redis.kill()
        assert cluster.api.get(f"{cluster.url}/healthz").json()["redis"] == "down"
        meanwhile = cluster.launch([write("meanwhile")])
        release(live[0])
        asking.answer("approve")
        assert events_until(during, "succeeded") == live[0].events()
        asking.wait("succeeded")
        cluster.redis.start()
        assert events_until(afterwards, "succeeded") == queued.events()
    for run in live:
        release(run)
    runs = [*live, asking, queued, meanwhile]
    for run in runs:
        run.wait("succeeded")
        assert_sound(run)
    assert list(map(written, runs)) == [{"before", "after"}] * 3 + [
        {name} for name in ("asked", "queued", "meanwhile")
    ]


def test_the_web_process_restarts(cluster, new_page):
    says = [{**write(f"after-{n}"), "say": f"Step {n}."} for n in range(3)]
    run = held(cluster, *says, {"say": "Finished."})
    page = cluster.signed_in(new_page(cluster))
    page.goto(f"/runs/{run.id}")
    expect(page.locator("#entries > .call")).to_have_count(2)
    page.evaluate("window.neverReloaded = true")
    cluster.web.kill()
    release(run)
    wait_for(lambda: "after-2" in written(run), "the run to go on with no web process")
    cluster.web.start()
    texts = ["Step 0.", "Step 1.", "Step 2.", "Finished."]
    expect(page.locator(".entry-text")).to_have_text(texts)
    expect(page.locator("#entries > .call.allowed")).to_have_count(5)
    assert page.evaluate("window.neverReloaded")
    run.wait("succeeded")
    assert_sound(run)
    page.errors[:] = [error for error in page.errors if "WebSocket" not in error]


@pytest.mark.parametrize("fault", ["away", "full"])
def test_the_database_is_away_or_its_disk_is_full(cluster, workers, fault):
    run = held(cluster, write("after"), write("later"))
    agent = [process for worker in workers for process in worker.descendants()]
    database = cluster.database
    with database.away() if fault == "away" else database.full([*workers, cluster.web]):
        release(run)
        if (database.name, fault) == ("sqlite", "away"):
            # A lock that goes within SQLite's 20 seconds of patience only delays the run.
            time.sleep(2)
            assert written(run) == {"before"}
        else:
            wait_for(lambda: not any(map(is_alive, agent)), "the worker to end its agent")
            refused = cluster.api.post("/specs", json={"name": "meanwhile"})
            assert refused.status_code == 503, refused.text
    if (database.name, fault) == ("sqlite", "away"):
        run.wait("succeeded")
    else:
        error = run.wait("failed")["error"]
        assert "could not be recorded" in error or "could not be stored" in error
        assert written(run) == {"before"}
        assert not [told for told in run.results()[1:] if "created" in told]
        run.post("messages", text="The database is back.")
        run.wait("succeeded")
    assert_sound(run, attempts=len(run.events("user_message")))


def flood(cluster, run, reading):
    """Announces 150 MB of a run's draft text, each piece as soon as `reading` has the last."""
    text = json.dumps({"type": "text_delta", "data": {"text": "word " * 10_000}})
    layer = RedisPubSubChannelLayer()
    message = layer.serialize({"type": "run.frames", "frames": [(None, text)]})
    events = []
    with Redis.from_url(cluster.redis_url) as redis:
        [channel] = redis.pubsub_channels(f"*{run.id}")
        for _ in range(3000):
            redis.publish(channel, message)
            while (frame := reading.recv(STALL_SECONDS / 2)) != text:
                events.append(json.loads(frame))
    return [event for event in events if "seq" in event]


@pytest.fixture(scope="module")
def stall(cluster):
    """A watcher that stops reading. The drills between its two tests pass the time for it."""
    run = held(cluster, write("after"))
    web = psutil.Process(cluster.web.process.pid)
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    narrow.connect(("127.0.0.1", cluster.port))
    options = {"sock": narrow, "max_queue": 1, "compression": None, "ping_interval": None}
    with cluster.watch(run, **options) as stalled:
        with cluster.watch(run, compression=None) as reading:
            memory = web.memory_info().rss
            read = flood(cluster, run, reading)
            grown, since = web.memory_info().rss - memory, time.monotonic()
            release(run)
            read += events_until(reading, "succeeded")
        yield SimpleNamespace(run=run, socket=stalled, read=read, grown=grown, since=since)


def test_a_watcher_that_stops_reading_costs_no_memory_and_holds_up_nobody(stall):
    assert stall.read == stall.run.events()
    assert stall.grown < 50_000_000


def test_the_same_task_arrives_twice(cluster):
    run = cluster.launch([bash("echo ran >> count"), HOLD], BASH)
    [(attempt,)] = cluster.query("SELECT max(id) FROM agent_sessions_attempt")
    broker = cluster.redis_url.replace("unix:", "redis+socket:")
    with Celery(set_as_current=False) as celery, celery.connection_for_write(broker) as connection:

        def repeat():
            for _ in range(4):
                celery.send_task(RUN_ATTEMPT, [attempt], queue="hookboard", connection=connection)
            with Redis.from_url(cluster.redis_url) as redis:
                wait_for(lambda: not redis.llen("hookboard"), "the workers to take the tasks")

        repeat()
        release(run)
        run.wait("succeeded")
        repeat()
    cluster.launch([{"say": "This comes after them."}]).wait("succeeded")
    assert (run.workspace / "count").read_text() == "ran\n"
    assert len(run.events("session")) == 1
    assert_sound(run)


def test_the_models_api_fails_for_a_while_or_for_good(cluster):
    faults = [
        {"status": 429, "times": 2, "retry_after": 0},
        {"status": 529, "times": 2, "retry_after": 0},
        {"cut": True, "times": 1},
        {"status": 400},
    ]
    runs = [cluster.launch([write("before"), {**write("after"), "fault": f}]) for f in faults]
    *passing, lasting = runs
    for run, cause in zip(passing, ["429", "529", ""], strict=True):
        run.wait("succeeded")
        assert written(run) == {"before", "after"}
        assert len(run.events("decision")) == 2
        retries = [event["data"]["cause"] for event in run.events("retry")]
        assert retries, run.events()
        assert all(cause in each for each in retries)
    assert "400" in lasting.wait("failed")["error"]
    assert written(lasting) == {"before"}
    for run in runs:
        assert_sound(run)


def test_many_runs_with_faults_injected(cluster):
    storm(cluster, runs=12, faults=["redis", "pause", "cancel"])


def test_a_watcher_that_stops_reading_is_dropped_and_can_catch_up(cluster, stall):
    time.sleep(max(0, stall.since + STALL_SECONDS - time.monotonic()))
    got = []
    with pytest.raises(ConnectionClosed):
        while True:
            got += [frame for frame in [json.loads(stall.socket.recv(20))] if "seq" in frame]
    assert len(got) < len(stall.read)
    with cluster.watch(stall.run, after=got[-1]["seq"] if got else 0) as again:
        assert got + events_until(again, "succeeded") == stall.run.events()
