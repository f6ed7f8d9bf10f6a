"""The scripts that drills play, and what must be true of a run whatever happened to it."""

import json
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.agent import bash, call
from tests.support.stack import ENDED, wait_for

BASH = {"tools": ["Bash", "Write"], "sandbox": {"enabled": False}}

# A Bash call that lasts until the drill releases it, or two minutes.
HOLD = bash("touch .held; for i in $(seq 1200); do [ -e .released ] && break; sleep 0.1; done")


def write(name, content="x"):
    return call("Write", file_path=f"{{workspace}}/{name}.txt", content=content)


def held(cluster, *after, spec=BASH):
    """A run that has written `before` and is in the middle of a call."""
    run = cluster.launch([write("before"), HOLD, *after], spec)
    wait_for((run.workspace / ".held").exists, lambda: f"{run.get()}\n{cluster.log}")
    return run


def release(run):
    (run.workspace / ".released").touch()


def written(run):
    return {path.stem for path in run.workspace.glob("*.txt")}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != "zombie"
    return False


def events_until(socket, state):
    """The stored events that a socket sends, up to that state's."""
    events = []
    while not events or events[-1]["data"].get("state") != state:
        frame = json.loads(socket.recv(60))
        events += [frame] * ("seq" in frame)
    return events


def assert_sound(run, attempts=1):
    """It ended once an attempt, its events have no gap, and each file has its allowed decision."""
    events = run.events()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    states = [event["data"]["state"] for event in events if event["type"] == "state"]
    assert states.count("running") <= attempts + states.count("waiting"), states
    assert sum(state in ENDED for state in states) == attempts, states
    assert states[-1] == run.get()["state"]
    assert states[-1] in ENDED
    rows = run.stack.query(
        "SELECT CAST(tool_input AS text) FROM agent_sessions_decision WHERE verdict = 'allow' "
        f"AND tool_name = 'Write' AND run_id IN ('{run.id}', '{run.id.replace('-', '')}')"
    )
    assert written(run) <= {Path(json.loads(text)["file_path"]).stem for (text,) in rows}
