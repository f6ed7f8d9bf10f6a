import sys

import pytest

from tests.support.agent import MCP_SERVER, bash, call

TOKEN = "ghp_" + "q7Zk2Rw9Xb4Lm8Tn3Vc6Yp1Hs5Jd0FgA9876"
GUARD = {"name": "secrets", "kind": "secret_guard"}


@pytest.mark.parametrize("sandboxed", [pytest.param(True, marks=pytest.mark.sandbox), False])
def test_the_model_reads_no_credential_even_from_a_failed_command(stack, sandboxed):
    steps = [
        call("Read", file_path="{workspace}/key"),
        call("Grep", pattern="ghp", output_mode="content"),
        bash("cat key >&2; exit 3"),
        bash("cat key; seq 100000"),
        bash("mkdir sub && cd sub"),
        bash("pwd"),
    ]
    spec = {"tools": ["Read", "Grep", "Bash"], "sandbox": {"enabled": sandboxed}}
    run = stack.launch(steps, spec, [GUARD], files={"key": f"{TOKEN}\n"})
    run.wait("succeeded")
    assert TOKEN not in run.told() + str(run.events())
    assert ["[secret:github-token]" in result for result in run.results()[:4]] == [True] * 4
    assert "exit code 3" in run.results()[2]
    assert run.results()[5].startswith(f"{run.workspace}/sub")
    assert [e["data"]["is_error"] for e in run.events("tool_result")][1:4] == [False, True, False]


def test_the_model_is_not_shown_what_a_command_adds_to_a_file_that_it_wrote(stack):
    steps = [
        call("Write", file_path="{workspace}/notes", content="first\n"),
        # The CLI tells a changed file by its time.
        bash("sleep 1.1; cat key >> notes"),
        bash("true"),
        bash("true"),
    ]
    spec = {"tools": ["Write", "Bash"], "sandbox": {"enabled": False}}
    run = stack.launch(steps, spec, [GUARD], files={"key": f"{TOKEN}\n"})
    run.wait("succeeded")
    assert (run.workspace / "notes").read_text() == f"first\n{TOKEN}\n"
    assert TOKEN not in run.told()


def test_a_denied_credential_is_not_on_record_and_an_unmaskable_error_ends_the_turn(stack):
    steps = [
        call("Write", file_path="{workspace}/a", content=TOKEN),
        call("mcp__notes__fail_with", name="key"),
        {"say": "Done."},
    ]
    servers = {"notes": {"command": sys.executable, "args": [MCP_SERVER, "{workspace}"]}}
    run = stack.launch(steps, {"mcp_servers": servers}, [GUARD], files={"key": TOKEN})
    assert "cannot be masked" in run.wait("stopped")["error"]
    assert [path.name for path in run.workspace.iterdir()] == ["key"]
    assert TOKEN not in str([run.events(), run.denials(), run.transcript()])
    run.post("messages", text="Go on.")
    run.wait("succeeded")
    assert "[secret:github-token]" in run.results()[1]
    assert TOKEN not in "".join(run.results())
