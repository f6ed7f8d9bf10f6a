"""One worker is killed and another frozen in the same moment, so that they share the long wait."""

import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.drills.evidence import BASH, assert_sound, held, is_alive, release, write, written
from tests.support.stack import accepted, wait_for

pytestmark = [pytest.mark.sandbox, pytest.mark.timeout(400)]


def freeze(cluster, worker, run):
    """Lets the run's next call reach the hooks. On PostgreSQL, the worker then holds its row."""
    with closing(cluster.database.connect()) as connection:
        if cluster.database.name == "sqlite":
            # Frozen with SQLite's one lock, it would stop every other writer: see docs/faults.md.
            connection.execute("BEGIN IMMEDIATE")
            worker.freeze()
            release(run)
            return
        connection.execute("BEGIN")
        connection.execute("SELECT 1 FROM agent_sessions_run WHERE id = %s FOR UPDATE", [run.id])
        release(run)
        waiting = (
            "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' "
            "AND xact_start < query_start"
        )
        wait_for(lambda: cluster.query(waiting), "the worker to want its run's row")
        worker.freeze()


@pytest.fixture(scope="module")
def drill(cluster):
    # Each worker is full before the next starts, which settles who has which run.
    killed = cluster.add_worker(slots=3)
    own_folder = cluster.launch(
        [{"say": "Ready."}], {"workspace": {"source": "empty"}, "tools": ["Write"]}
    )
    own_folder.wait("succeeded")
    plain = held(cluster, write("after"))
    sandboxed = held(cluster, write("after"), spec={**BASH, "sandbox": {"enabled": True}})
    asking = cluster.launch([write("asked")], {"mode": "interactive"})
    question = asking.questions()[0]
    frozen = cluster.add_worker(slots=1)
    sleeper = held(cluster, write("after"), write("later"))
    for run in (plain, sandboxed):
        wait_for(lambda run=run: len(run.events("tool_call")) == 2, "the call's event")

    seen = SimpleNamespace(
        runs=[plain, sandboxed, asking],
        earlier=[run.events() for run in (plain, sandboxed, asking)],
        of_killed=killed.descendants(),
        of_frozen=frozen.descendants(),
        names=[f":{worker.process.pid} " for worker in (killed, frozen)],
    )
    freeze(cluster, frozen, sleeper)
    killed.kill()
    since = time.monotonic()
    seen.endings = [run.wait() for run in (*seen.runs, sleeper)]
    seen.seconds = time.monotonic() - since
    seen.survivors = [process.cmdline() for process in seen.of_killed if is_alive(process)]
    seen.sleepers_events = sleeper.events()
    frozen.thaw()
    killed.start()
    wait_for(lambda: not any(map(is_alive, seen.of_frozen)), "the thawed worker to end its agent")
    vars(seen).update(sleeper=sleeper, question=question, own_folder=own_folder, killed=killed)
    return seen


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
