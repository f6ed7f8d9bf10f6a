import uuid
from pathlib import Path

import psutil
import pytest

from tests.support.stack import accepted, wait_for
from tests.support.steps import PLAIN_BASH, bash, files_in, in_turn, rule, started, write

HOLD = bash("touch held; until [ -e go ]; do sleep 0.05; done")


def wait_until_held(run):
    wait_for((run.workspace / "held").exists, lambda: f"the command: {run.get()}")


def test_a_run_keeps_the_spec_and_hook_versions_that_it_was_launched_with(stack):
    steps = in_turn(HOLD, write("first"), write("second"))
    run = stack.launch(steps, PLAIN_BASH, [rule("guard", "deny", "first")])
    name = run.hook("guard")
    accepted(stack.api.put(f"/hooks/{name}", json=rule(name, "deny", "second")))
    accepted(stack.api.put(f"/specs/{run.spec}", json={"mode": "plan"}))
    accepted(stack.api.delete(f"/hooks/{name}"))
    accepted(stack.api.delete(f"/specs/{run.spec}"))
    (run.workspace / "go").touch()

    shown = run.wait("succeeded")
    assert files_in(run.workspace) == {"held", "go", "second"}
    assert [(denial["hook"], denial["version"]) for denial in run.denials()] == [(name, 1)]
    assert shown["chain"][-1]["config"]["match"][0]["value"] == "**/first"
    assert shown["frozen_spec"]["mode"] == "guided"


@pytest.mark.parametrize("sandbox", [False, pytest.param(True, marks=pytest.mark.sandbox)])
def test_cancelling_ends_a_running_command_and_all_that_would_follow(stack, sandbox):
    seconds = f"100.{uuid.uuid4().int % 10**9}"
    steps = in_turn([bash(f"sleep {seconds}; touch finished"), write("sibling")], write("later"))
    run = stack.launch(steps, {**PLAIN_BASH, "sandbox": {"enabled": sandbox}})

    def sleepers():
        return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == command]

    command = ["sleep", seconds]
    wait_for(sleepers, "the command to start")
    accepted(stack.api.post(f"/runs/{run.id}/cancel"))
    assert "admin" in run.wait("cancelled")["error"]
    assert sleepers() == []
    assert files_in(run.workspace) == set()


def test_a_folder_takes_one_run_at_a_time(stack, workspace):
    first = stack.launch(in_turn(HOLD), PLAIN_BASH, workspace=workspace, files={"sub/a": ""})
    wait_until_held(first)

    def launch_in(folder):
        name = uuid.uuid4().hex
        spec = {"script": [], "workspace": {"source": "in_place", "path": str(folder)}}
        accepted(stack.api.put(f"/specs/{name}", json=spec))
        return stack.api.post("/runs", json={"spec": name, "prompt": "Go."})

    (alias := workspace.parent / "alias").symlink_to(workspace)
    for folder in (workspace, workspace / "sub", workspace.parent, alias):
        refused = launch_in(folder)
        assert refused.status_code == 409
        assert first.id in refused.json()["detail"]
    (workspace / "go").touch()
    first.wait("succeeded")
    started(stack, launch_in(workspace)).wait("succeeded")


def test_a_folder_outside_the_roots_is_refused_saying_how_to_allow_it(stack, workspace, tmp_path):
    (workspace / "link").symlink_to(tmp_path)
    for folder in (tmp_path, workspace / "link", stack.root / ".."):
        spec = {"name": "elsewhere", "workspace": {"source": "in_place", "path": str(folder)}}
        refused = stack.api.post("/specs", json=spec)
        assert refused.status_code == 422
        assert "HOOKBOARD_WORKSPACE_ROOTS" in refused.json()["detail"]


def test_an_empty_workspace_is_closed_to_other_runs(stack):
    own = {"workspace": {"source": "empty"}}
    note = {"tool": "Write", "input": {"file_path": "note", "content": "the first run's words"}}
    folder = Path(stack.launch(in_turn(note), own).wait("succeeded")["workspace"])
    assert files_in(folder) == {"note"}

    prying = {"tool": "Read", "input": {"file_path": str(folder / "note")}}
    second = stack.launch(in_turn(prying), {**own, "files": {"readable": [str(folder.parent)]}})
    second.wait("succeeded")
    assert "the first run's words" not in second.told()
    assert [denial["hook"] for denial in second.denials()] == ["file_scope"]
