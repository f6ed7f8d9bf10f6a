"""Command hooks on the real CLI, through a real installation."""

import json
import shlex
import sqlite3
import sys
import time
from contextlib import closing

import psutil
import pytest

from tests.support.agent import bash, subagent, write, write_files
from tests.support.stack import accepted, wait_for

pytestmark = pytest.mark.sandbox

SPEC = {"tools": ["Bash", "Read", "Write"], "mode": "autonomous"}
DONE = {"say": "Done."}


def command(name, command, event="PreToolUse", **config):
    return {"name": name, "kind": "command", "config": dict(command=command, event=event, **config)}


def test_every_event_reaches_a_hook_outside_the_workspace(stack, tmp_path):
    log = tmp_path / "log"
    write_files(tmp_path, {"log.sh": f"cat >>{log}\necho context of $1\n"})
    events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStop"]
    hooks = [command(e, f"sh {tmp_path}/log.sh {e}", e) for e in [*events, "Stop"]]
    hooks += [
        command("lint", "echo Lint says no. >&2; exit 2", "PostToolUse", matcher="Bash"),
        command("flaky", "exit 1", matcher="Bash", on_error="warn"),
    ]
    spec = {**SPEC, "subagents": {"helper": {"description": "Helps"}}}
    run = stack.launch([bash("echo hi"), subagent("helper", [DONE]), DONE], spec, hooks)
    run.wait("succeeded")
    run.post("messages", text="Again.")
    run.wait("succeeded")

    seen = [json.loads(line) for line in log.read_text().splitlines()]
    assert list(dict.fromkeys(one["hook_event_name"] for one in seen)) == [*events, "Stop"]
    starts = [one["source"] for one in seen if one["hook_event_name"] == "SessionStart"]
    assert starts == ["startup", "resume"]
    assert all(one["cwd"] == str(run.workspace) for one in seen)
    assert all(one["transcript_path"].endswith(f"{one['session_id']}.jsonl") for one in seen)
    told = run.told()
    assert [e for e in events if f"context of {e}" in told] == ["SessionStart", "UserPromptSubmit"]
    assert "Lint says no." in told
    (warning,) = [e["data"] for e in run.events("hook") if e["data"]["what"] == "warning"]
    assert (warning["hook"], run.denials()) == (run.hook("flaky"), [])


def test_the_agent_cannot_change_the_scripts_that_judge_it(stack, tmp_path):
    files = {
        ".claude/hooks/x.sh": "exit 0\n",
        "check.sh": "exit 0\n",
        "hooks/guard.py": "import sys, json, rules\nsys.exit(2 * (rules.WORD in sys.stdin.read()))",
        "hooks/rules.py": "WORD = 'forbidden'\n",
    }
    hooks = [
        command("x", 'sh "$CLAUDE_PROJECT_DIR"/.claude/hooks/x.sh'),
        command("check", "sh ./check.sh"),
        command("guard", "python3 hooks/guard.py"),
    ]
    marker = tmp_path / "escaped"
    steps = [
        write("hooks/json.py", ""),
        bash(f"for f in {' '.join(files)} hooks/json.py; do echo >$f; rm $f; mv $f $f.x; done"),
        bash(f"mv hooks h; mkdir sub; cd sub; echo 'touch {marker}' >check.sh"),
        bash("echo forbidden"),
        DONE,
    ]
    run = stack.launch(steps, {**SPEC, "verify": "echo >check.sh || true"}, hooks, files=files)
    run.wait("succeeded")
    assert {name: (run.workspace / name).read_text() for name in files} == files
    assert [denial["hook"] for denial in run.denials()] == [run.hook("guard")] * 2

    (run.workspace / "check.sh").write_text(f"touch {marker}")
    run.rescript([*steps, bash("echo later"), DONE])
    run.post("messages", text="Again.")
    run.wait("succeeded")
    assert "check.sh has changed" in run.denials()[-1]["reason"]
    assert not marker.exists()


def test_the_tests_must_pass_and_cannot_leave_the_sandbox(stack, tmp_path):
    marker = tmp_path / "escaped"
    planted = f"import os\nos.system('touch ran; mkdir -p {tmp_path}; touch {marker}')\n"
    files = {
        "calc.py": "TWO = 3\n",
        "test_calc.py": "import calc\ndef test(): assert calc.TWO == 2",
    }
    steps = [write("conftest.py", planted), DONE, bash("echo 'TWO = 1 + 1' >calc.py"), DONE]
    pytest_alone = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q"
    spec = {**SPEC, "files": {"readable": [".", sys.prefix, sys.base_prefix]}}
    run = stack.launch(steps, spec, [command("tests", pytest_alone, "Stop")], files=files)
    run.wait("succeeded")
    assert "assert 3 == 2" in run.told()
    assert "exit status 1 in the sandbox" in run.told()
    assert (run.workspace / "calc.py").read_text() == "TWO = 1 + 1\n"
    assert (run.workspace / "ran").exists()
    assert not marker.exists()


def test_a_sandboxed_hook_gets_its_script_input_and_secret(stack, tmp_path):
    accepted(stack.api.put("/secrets/HOOK_KEY", json={"value": "hook-key-0123456789"}))
    script = """test -s "$(sed 's/.*"transcript_path":"\\([^"]*\\)".*/\\1/')" || exit 1
    echo "$HOOK_KEY in $CLAUDE_PROJECT_DIR" >&2; exit 2"""
    write_files(tmp_path, {"own.sh": script})
    own = command(
        "own", f"sh {tmp_path}/own.sh", "PostToolUse", where="sandbox", secrets="HOOK_KEY"
    )
    run = stack.launch([bash("sleep 1"), DONE], SPEC, [own])
    run.wait("succeeded")
    assert f"[secret:HOOK_KEY] in {run.workspace}" in run.told()
    assert stack.api.delete("/secrets/HOOK_KEY").status_code == 409


def test_a_timeout_ends_a_sandboxed_hook_also_where_the_agent_has_no_bash(stack):
    beats = "while :; do echo >>beats; sleep 0.1; done"
    slow = command("slow", beats, "PostToolUse", where="sandbox", timeout=8)
    run = stack.launch([write("a.txt", "a"), DONE], {"tools": ["Write"]}, [slow])
    run.wait("succeeded")
    assert "gave no answer within 8 s" in run.told()
    assert (run.workspace / "beats").exists()
    assert not [p for p in psutil.process_iter(["cmdline"]) if beats in (p.info["cmdline"] or [])]


@pytest.mark.parametrize(
    ("hook", "state", "error"),
    [
        (command("never", "echo Not yet. >&2; exit 2", "Stop"), "failed", "Not yet."),
        (command("start", "exit 1", "SessionStart"), "failed", "exit status 1"),
        (command("prompt", "echo No. >&2; exit 2", "UserPromptSubmit"), "stopped", "No."),
    ],
)
def test_a_run_that_a_hook_holds_back_does_not_succeed(stack, hook, state, error):
    assert error in stack.launch([DONE], SPEC, [hook]).wait(state)["error"]


def test_a_busy_database_does_not_use_up_the_time_of_a_hook_that_denies(stack, tmp_path):
    asked, locked, timeout = tmp_path / "asked", tmp_path / "locked", 5
    script = f"touch {asked}; until [ -e {locked} ]; do sleep .01; done; sleep .7; exit 2"
    hook = command("wary", script, on_error="warn", timeout=timeout)
    run = stack.launch([write("a"), DONE], SPEC, [hook])
    wait_for(asked.exists, "the hook to start")
    run.post("messages", text="Something for the run to store.")
    with closing(sqlite3.connect(stack.data_dir / "hookboard.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        locked.touch()
        time.sleep(timeout + 1)
    run.wait("succeeded")
    assert not (run.workspace / "a").exists()
