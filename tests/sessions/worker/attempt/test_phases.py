"""setup, verify and Bash's home, on the real stack."""

import shutil
import subprocess
import threading

import pytest

from sessions.configuration.specs import create_spec
from sessions.models import Changes, State
from sessions.runs.attempt_folders import attempt_folder, own_workspace
from sessions.runs.endings import Ending, end_run
from sessions.runs.launching import Launch, launch_run
from sessions.specs.definition import SpecDefinition
from sessions.worker.process import sweep_ended_attempts
from sessions.workspaces.changes.tracking import mark_start
from tests.support.agent import bash
from tests.support.package_index import package_index
from tests.support.stack import accepted, wait_for

pytestmark = [pytest.mark.sandbox, pytest.mark.slow]


def phases(run):
    return [(event["data"]["name"], event["data"]["status"]) for event in run.events("phase")]


def outcome(run, name):
    return [event["data"] for event in run.events("phase") if event["data"]["name"] == name][-1]


def test_setup_runs_once_and_shares_its_home_with_the_agent_and_verify(stack):
    spec = {
        "tools": ["Bash"],
        "env": {"CI": True, "PATH": "$HOME/bin:$PATH"},
        "setup": ["echo once >> ~/count", "git init -q", "echo made > by-setup.txt"],
        "verify": 'echo "$CI $(cat ~/count) $(git show --name-only --format=%an | xargs)"',
    }
    steps = [
        bash("echo hi > a.txt && git add -A && git commit -qm Add && cat ~/count"),
        {"say": "Done."},
        bash('cat ~/count; test "${PATH%%:*}" = ~/bin && echo first'),
    ]
    run = stack.launch(steps, spec)
    run.wait("succeeded")
    assert outcome(run, "verify")["output"] == "true once Hookboard agent a.txt by-setup.txt\n"
    assert outcome(run, "changes")["text"] == "1 file, +1 -0"
    run.post("messages", text="Again.")
    run.wait("succeeded")
    assert run.results() == ["once", "once\nfirst"]
    assert [name for name, status in phases(run) if status == "started"] == [
        "setup",
        *["verify"] * 2,
    ]
    assert {path.name for path in run.workspace.iterdir()} == {".git", "a.txt", "by-setup.txt"}


def test_a_failing_verify_fails_the_run_and_keeps_the_masked_end_of_its_output(stack, tmp_path):
    accepted(stack.api.put("/secrets/VERIFY_TOKEN", json={"value": "verify-token-value"}))
    (tmp_path / "outside.txt").write_text("closed")
    commands = [
        "seq 300000",
        f"cat private.txt {tmp_path}/outside.txt || true",
        'echo "$VERIFY_TOKEN" >&2',
        "(exit 3) && echo no",
        "echo unreached",
    ]
    spec = {"verify": commands, "secrets": ["VERIFY_TOKEN"], "files": {"denied": ["private.txt"]}}
    run = stack.launch([{"say": "Done."}], spec, files={"private.txt": "closed"})
    assert run.wait("failed")["error"] == "The spec's verify failed with exit status 3."
    output = outcome(run, "verify")["output"]
    assert output.startswith("[cut:")
    assert output.endswith("[secret:VERIFY_TOKEN]\n")
    assert "300000\n" in output
    assert "closed" not in output


def test_verify_finds_no_placeholder_and_has_the_runs_tmp(stack):
    spec = {
        "tools": ["Bash"],
        "workspace": {"source": "empty"},
        "setup": ["git init -q", "git config a.b c", "echo setup > /tmp/notes"],
        "verify": ["ls -A", "git config a.b", "cat /tmp/notes"],
    }
    run = stack.launch([bash("echo agent >> /tmp/notes"), {"say": "Done."}], spec)

    run.wait("succeeded")
    assert outcome(run, "verify")["output"] == ".git\nc\nsetup\nagent\n"


def test_a_failing_setup_starts_no_agent_and_a_follow_up_tries_it_again(stack):
    run = stack.launch([{"say": "Done."}], {"setup": "test -e ready", "verify": "true"})
    assert run.wait("failed")["error"] == "The spec's setup failed with exit status 1."
    assert (phases(run), run.told()) == ([("setup", "started"), ("setup", "failed")], "")
    (run.workspace / "ready").touch()
    run.post("messages", text="Try again.")
    run.wait("succeeded")
    assert "Follow the script." in run.told()


@pytest.mark.parametrize(
    ("phase", "action", "state"),
    [("setup", "cancel", "cancelled"), ("verify", "interrupt", "stopped")],
)
def test_a_command_can_be_ended_and_its_output_is_kept(stack, phase, action, state):
    run = stack.launch([{"say": "Done."}], {phase: "echo so far; touch began; sleep 300"})
    wait_for((run.workspace / "began").exists, "the command")
    run.post(action)
    run.wait(state)
    ended = outcome(run, phase)
    # A shell says so if its command gets the signal before it does.
    assert (ended["status"], ended["output"].replace("Terminated\n", "")) == ("stopped", "so far\n")
    assert [path.name for path in run.workspace.iterdir()] == ["began"]


def test_the_time_limit_holds_during_setup(stack):
    run = stack.launch([], {"setup": "sleep 300", "limits": {"minutes": 0.02}})
    assert "limit of 0.02 minutes" in run.wait("stopped")["error"]


def test_a_message_sent_during_a_verify_that_fails_is_a_follow_up(stack):
    spec = {
        "tools": ["Bash"],
        "verify": "touch began; until [ -e go ]; do sleep .1; done; ls fixed",
    }
    run = stack.launch([{"say": "Done."}, bash("touch fixed")], spec)
    wait_for((run.workspace / "began").exists, "verify")
    run.post("messages", text="Fix it.")
    (run.workspace / "go").touch()
    run.wait("succeeded")
    assert ("verify", "failed") in phases(run)


def test_a_copy_leaves_its_folder_alone(stack):
    folder = stack.root / "copied"
    folder.mkdir()
    subprocess.run(["git", "init", "-q", folder], check=True)
    spec = {"tools": ["Bash"], "workspace": {"source": "copy", "path": str(folder)}}
    run = stack.launch([bash("cat a.txt; rm a.txt")], spec, files={"a.txt": "kept"})
    assert str(folder) in run.wait("succeeded")["origin"]["description"]
    assert (run.results(), (folder / "a.txt").read_text()) == (["kept"], "kept")


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm_installs_from_a_listed_index(stack):
    with package_index() as env:
        spec = {"tools": ["Bash"], "env": env, "sandbox": {"domains": ["127.0.0.1"]}}
        steps = [bash("""npm install greeting && node -p 'require("greeting")'""")]
        run = stack.launch(steps, spec, files={"package.json": "{}"})
        run.wait("succeeded")
    assert run.results()[0].endswith("Ahoy from npm")


def test_a_bad_ref_fails_the_run_and_a_clone_can_be_cancelled_and_resumed(stack, git_server):
    accepted(stack.api.put("/secrets/CLONE_TOKEN", json={"value": git_server.token}))
    url = git_server.seed({"a.txt": "cloned"}).url
    source = {"source": "git", "url": url, "credential": "CLONE_TOKEN"}
    run = stack.launch([], {"workspace": {**source, "ref": "absent"}})
    assert "absent" in run.wait("failed")["error"]

    asked, released = threading.Event(), threading.Event()
    git_server.before = lambda _: asked.set() or not released.wait(60)
    run = stack.launch([bash("cat a.txt")], {"workspace": source, "tools": ["Bash"]})
    assert asked.wait(60)
    run.post("cancel")
    assert run.wait("cancelled", timeout=30)["origin"] is None
    released.set()
    run.post("messages", text=run.get()["prompt"])  # The cancel has withdrawn it.
    run.wait("succeeded")
    assert run.results() == ["cloned"]
    assert [status for _, status in phases(run)] == ["started", "stopped", "started", "succeeded"]


@pytest.mark.parametrize("current_hooks", [False, True])
def test_after_a_failed_clone_a_follow_up_takes_the_new_credential(
    stack, git_server, current_hooks
):
    source = {"source": "git", "url": git_server.seed({"a.txt": "cloned"}).url}
    run = stack.launch([bash("cat a.txt")], {"workspace": source, "tools": ["Bash"]})
    assert "name a stored token as its credential" in run.wait("failed")["error"]

    accepted(stack.api.put("/secrets/LATE_TOKEN", json={"value": git_server.token}))
    spec = {"name": run.spec, "tools": ["Bash"], "workspace": source | {"credential": "LATE_TOKEN"}}
    accepted(stack.api.put(f"/specs/{run.spec}", json=spec))
    run.post("messages", text="Go on.", current_hooks=current_hooks)
    run.wait("succeeded")
    assert run.results() == ["cloned"]


def test_the_sweep_records_the_changes_of_a_run_whose_worker_crashed(
    admin, redis, settings, tmp_path
):
    settings.DATA_DIR = tmp_path
    create_spec(definition=SpecDefinition(name="crashed", script=[]), author=admin)
    run = launch_run(launch=Launch(spec="crashed", prompt="Go."), author=admin)
    run.workspace, run.set_up = str(own_workspace(run.id)), True
    run.save(update_fields=["workspace", "set_up"])
    folder = attempt_folder(run.latest_attempt().pk)
    for made in (folder, own_workspace(run.id)):
        made.mkdir(parents=True)
    mark_start(run)
    (own_workspace(run.id) / "half.txt").write_text("half done\n")
    end_run(run.id, Ending(State.LOST))
    sweep_ended_attempts()
    assert (Changes.objects.get(run=run).file_count, folder.exists()) == (1, False)


def test_a_clean_clone_takes_an_edit_to_a_file_that_setup_changed(stack, git_server, tmp_path):
    repository = git_server.seed({"lock": "one\n"})
    accepted(stack.api.put("/secrets/LOCK_GIT_TOKEN", json={"value": git_server.token}))
    workspace = {"source": "git", "url": repository.url, "credential": "LOCK_GIT_TOKEN"}
    spec = {"tools": ["Bash"], "workspace": workspace, "setup": "echo two | tee -a lock other"}
    run = stack.launch([bash("echo three >>lock")], spec)
    run.wait("succeeded")
    clean, patch = repository.clone(tmp_path / "clean"), stack.api.get(f"/runs/{run.id}/diff")
    subprocess.run(["git", "apply"], cwd=clean, input=patch.content, check=True)
    assert (clean / "lock").read_text() == "one\ntwo\nthree\n"
    assert not (clean / "other").exists()
