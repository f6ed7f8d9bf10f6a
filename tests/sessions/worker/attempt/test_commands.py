"""What a run's transcript says of long commands and of the CLI's own questions."""

import pytest

from tests.support.agent import bash, call, write


@pytest.mark.parametrize("sandbox", [False, pytest.param(True, marks=pytest.mark.sandbox)])
def test_a_timeout_is_an_error_and_an_unfinished_background_command_is_named(stack, sandbox):
    spec = {"tools": ["Bash"], "sandbox": {"enabled": sandbox}, "limits": {"command_seconds": 2}}
    steps = [
        call("Bash", command="true", run_in_background=True),
        call("Bash", command="sleep 72.1", run_in_background=True),
        bash("echo so far; sleep 72.2"),
    ]
    run = stack.launch(steps, spec)
    run.wait("succeeded")
    timed_out = run.events("tool_result")[-1]["data"]
    assert timed_out["is_error"]
    assert timed_out["result"].startswith("so far\nThe command passed its timeout of 2 s and was")
    notices = [event["data"]["text"] for event in run.events("notice")]
    assert [text for text in notices if "background" in text] == [
        "This background command was still running, and was ended: sleep 72.1"
    ]


def test_an_approved_sensitive_write_runs_and_counts_as_one_call(stack):
    run = stack.launch([write(".npmrc"), write(".bashrc")])
    assert run.answer("approve")["asks"][0]["hook"] == "file_scope"
    run.answer("reject")
    assert run.wait("succeeded")["call_count"] == 2
    assert [path.name for path in run.workspace.iterdir()] == [".npmrc"]
    assert [event["data"]["ran"] for event in run.events("tool_result")] == [True, False]
    assert [(d["source"], d["answered_by"]) for d in run.denials()] == [("cli", "admin")]
