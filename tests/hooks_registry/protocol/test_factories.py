import json
import subprocess
import sys

import pytest

import hooks_registry as gates
from hooks_registry import Reply


async def put(callback, tool, tool_input=None, **wire):
    wire = {"hook_event_name": "PreToolUse", "tool_name": tool, **wire}
    return await callback({**wire, "tool_input": tool_input or {}}, "id-1", {"signal": None})


async def denies(*args, **wire):
    output = await put(*args, **wire)
    assert output == {} or output["hookSpecificOutput"]["permissionDecision"] == "deny"
    return output != {}


def test_the_python_surface_needs_no_django():
    modules = "hooks_registry, sessions.configuration.files.check"
    code = f"import sys, {modules}; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


async def test_file_scope_gate(tmp_path):
    gate = gates.create_file_scope_gate(tmp_path, writable="notes/", denied=["src/key"])
    (tmp_path / "src").mkdir()
    assert not await denies(gate, "Write", {"file_path": "notes/a"})
    assert await denies(gate, "Write", {"file_path": "a"})
    assert await denies(gate, "Grep", {"path": "src"})
    assert not await denies(gate, "Grep", {"path": "notes"})


async def test_a_gate_denies_what_it_cannot_read_rather_than_raise(tmp_path):
    output = await gates.create_file_scope_gate(tmp_path)({"tool_input": None}, None, {})
    assert output["hookSpecificOutput"]["permissionDecision"] == "deny"


async def test_plan_gate(tmp_path):
    mode = ["plan"]
    gate = gates.create_plan_gate(tmp_path, ["PLAN.md"], ["mcp__db__list"], mode=lambda: mode[0])
    for tool in ("Read", "Grep", "Agent", "mcp__db__list"):
        assert not await denies(gate, tool)
    for tool in ("Bash", "Write", "mcp__db__drop", "Novel"):
        assert await denies(gate, tool, {"file_path": "a"})
    assert not await denies(gate, "Write", {"file_path": "PLAN.md"})
    mode[0] = "guided"
    assert not await denies(gate, "Bash")


async def test_subagent_type_gate():
    gate = gates.create_subagent_type_gate(["tester"])
    assert not await denies(gate, "Agent", {"subagent_type": "tester"})
    assert await denies(gate, "Agent", {})
    assert await denies(gate, "Task", {"subagent_type": "Explore"})
    assert await denies(gate, "Agent", {"subagent_type": "tester", "isolation": "worktree"})


async def test_subagent_bash_gate():
    gate = gates.create_subagent_bash_gate()
    assert await denies(gate, "Bash")
    assert not await denies(gate, "Bash", agent_id="a1")
    assert not await denies(gate, "Read")

    gate = gates.create_subagent_bash_gate(["Read"], {"tester": ["Bash"], "writer": ["Write"]})
    assert await denies(gate, "Write")
    assert await denies(gate, "Unlisted")
    assert await denies(gate, "Bash", agent_id="a1", agent_type="writer")
    assert not await denies(gate, "Bash", agent_id="a1", agent_type="tester")


async def test_subagent_foreground_gate():
    gate = gates.create_subagent_foreground_gate()
    specific = (await put(gate, "Agent", {"prompt": "Go"}))["hookSpecificOutput"]
    assert specific["updatedInput"] == {"prompt": "Go", "run_in_background": False}
    assert "permissionDecision" not in specific


@pytest.mark.parametrize(
    ("answer", "denied", "goes_on"),
    [("approve", False, True), ("reject", True, True), ("stop", True, False)],
)
async def test_step_gate(answer, denied, goes_on):
    async def ask(decision):
        assert decision.call.tool_input == {"command": "ls"}
        return Reply(answer, note="Use Glob.")

    output = await put(gates.create_step_gate(ask), "Bash", {"command": "ls"})
    assert (output["hookSpecificOutput"].get("permissionDecision") == "deny") == denied
    assert output.get("continue_", True) == goes_on
    assert "Use Glob." in json.dumps(output)


async def test_step_gate_asks_only_in_interactive_mode():
    assert await denies(gates.create_step_gate(), "Read")
    assert not await denies(gates.create_step_gate(mode="guided"), "Read")


async def test_transcript_logger(tmp_path):
    path = tmp_path / "transcript.jsonl"
    log = gates.create_transcript_logger(path, {"KEY": "open-sesame"})
    await put(log, "Bash", {"command": "echo open-sesame"})
    await put(log, "Bash", hook_event_name="PostToolUse", tool_response={"stdout": "open-sesame"})
    await put(log, "Bash", hook_event_name="PostToolUseFailure", error="bad open-sesame")
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [(line["event"], line.get("input") or line["result"]) for line in lines] == [
        ("pre_tool_use", {"command": "echo [secret:KEY]"}),
        ("post_tool_use", {"stdout": "[secret:KEY]"}),
        ("post_tool_use", "bad [secret:KEY]"),
    ]


async def test_a_logger_that_cannot_write_denies(tmp_path):
    assert await denies(gates.create_transcript_logger(tmp_path), "Read")


async def test_a_gate_does_not_open_for_the_way_its_arguments_are_written(tmp_path, monkeypatch):
    gate = gates.create_subagent_bash_gate(subagent_tools={"tester": ["Bash"], "reader": ["Read"]})
    assert await denies(gate, "Bash", agent_id="a", agent_type="reader")
    assert not await denies(gate, "Grep", agent_id="a", agent_type="reader")
    gate = gates.create_subagent_bash_gate(["Read"], {"db": "mcp__db__*"})
    assert await denies(gate, "Bash", agent_id="a", agent_type="db")
    assert await denies(gates.create_plan_gate(mode="Plan"), "Bash")
    assert not await denies(gates.create_plan_gate(read_only_tools="mcp__n__a.b"), "mcp__n__a_b")
    monkeypatch.setenv("HOME", str(tmp_path))
    gate = gates.create_file_scope_gate(tmp_path, protected="~/keys")
    assert await denies(gate, "Read", {"file_path": "keys/k"})
