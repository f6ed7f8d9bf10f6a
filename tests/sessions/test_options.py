"""The Python surface, on the real CLI."""

import json

import pytest
from claude_agent_sdk import HookMatcher

import hooks_registry as gates
from hooks_registry import Reply
from hooks_registry.errors import Invalid
from sessions import build_session_options
from sessions.chains import agent_tools
from sessions.specs.definition import SpecDefinition
from tests.support.agent import bash, call, converse, run_script, scripted_session, subagent, write


async def test_plain_callbacks_join_the_chain_after_the_built_ins(tmp_path):
    async def redirect(wire, tool_use_id, context):
        moved = wire["tool_input"]["file_path"].replace("notes/out", "out").replace("old", "new")
        new_input = {**wire["tool_input"], "file_path": moved}
        verdict = {"permissionDecision": "allow", "updatedInput": new_input}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}

    steps = [write("notes/out"), write("notes/old")]
    spec = {"files": {"writable": ["notes"]}}
    run = await run_script(tmp_path, spec, steps, hooks={"PreToolUse": [redirect]})
    assert [path.name for path in run.workspace.rglob("*") if path.is_file()] == ["new"]
    lines = list(map(json.loads, run.built.transcript_path.read_text().splitlines()))
    assert [(line["event"], line.get("verdict"), line.get("hook")) for line in lines] == [
        ("pre_tool_use", "deny", "file_scope"),
        ("pre_tool_use", "allow", "redirect"),
        ("post_tool_use", None, None),
    ]


async def test_the_step_gate_asks_through_the_callback_for_subagents_too(tmp_path):
    async def ask(decision):
        name = decision.call.tool_input.get("file_path", "").rpartition("/")[2]
        return Reply({"no": "reject", "halt": "stop"}.get(name, "approve"), note=f"About {name}.")

    steps = [write("no"), subagent("helper", [write("yes"), write("halt")]), write("after")]
    spec = {"mode": "interactive", "subagents": {"helper": {}}}
    run = await run_script(tmp_path, spec, steps, ask=ask)
    assert [path.name for path in run.workspace.iterdir()] == ["yes"]
    assert "About no." in run.told


async def test_the_factories_guard_a_hand_built_session(tmp_path):
    steps = [
        write("out"),
        write("notes/in"),
        bash("touch ran"),
        subagent("helper", [bash("touch sub")]),
    ]
    spec = {"tools": ["Write", "Bash"], "subagents": {"helper": {}}, "sandbox": {"enabled": False}}
    with scripted_session(tmp_path, spec, steps) as run:
        log = gates.create_transcript_logger(tmp_path / "log.jsonl")
        alone = [
            log,
            gates.create_file_scope_gate(run.workspace, writable=["notes"]),
            gates.create_subagent_type_gate(["helper"]),
            gates.create_subagent_bash_gate(),
            gates.create_subagent_foreground_gate(),
        ]
        options = run.built.options
        options.hooks = {
            "PreToolUse": [HookMatcher(hooks=alone)],
            "PostToolUse": [HookMatcher(hooks=[log])],
        }
        options.can_use_tool, options.allowed_tools = None, ["Write", "Bash", "Agent"]
        await converse(options, "Go.")
    assert sorted(path.name for path in run.workspace.rglob("*")) == ["in", "notes", "sub"]
    last = json.loads((tmp_path / "log.jsonl").read_text().splitlines()[-1])
    assert (last["tool"], last["input"] if "input" in last else last["result"]["status"]) == (
        "Agent",
        "completed",
    )


async def test_the_task_list_tool_works(tmp_path):
    todos = [{"content": "Read", "status": "pending", "activeForm": "Reading"}]
    run = await run_script(tmp_path, {"tools": ["TodoWrite"]}, [call("TodoWrite", todos=todos)])
    assert "modified successfully" in run.results[0]


def test_a_hook_for_an_unknown_event_is_refused(tmp_path):
    with pytest.raises(Invalid, match="no event PreTooluse"):
        build_session_options(
            {"workspace": tmp_path}, tmp_path / "run", {"name": "a"}, {"PreTooluse": []}
        )


async def test_what_the_cli_refuses_by_itself_is_in_the_transcript(tmp_path):
    config = {"tools": ["Write"], "action": "rewrite", "set": {"content": None}}
    steps = [call("Read", file_path="{workspace}/private.txt"), call("Novel"), write("a")]
    spec = {"files": {"denied": ["private.txt"]}, "hooks": ["spoil"]}
    hook = {"name": "spoil", "kind": "rule", "config": config}
    run = await run_script(tmp_path, spec, steps, definitions=[hook])
    lines = map(json.loads, run.built.transcript_path.read_text().splitlines())
    assert [(line["tool"], line["verdict"], line["source"], line["hook"]) for line in lines] == [
        ("Read", "deny", "cli", "file_scope"),
        ("Novel", "deny", "cli", "subagent_bash"),
        ("Write", "allow", "otherwise", None),
        ("Write", "deny", "cli", None),
    ]


@pytest.mark.parametrize("server", ["mcp__notes", "mcp__notes__.*", "mcp__notes__*"])
def test_a_server_listed_only_by_a_subagent_is_not_the_main_agents(server):
    spec = {"name": "a", "subagents": {"helper": {"tools": [server]}}}
    main, by_subagent = agent_tools(SpecDefinition.parse(spec), ["notes"])
    assert ("mcp__notes__*" in main, by_subagent) == (False, {"helper": ["mcp__notes__*"]})
