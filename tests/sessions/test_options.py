"""The Python surface, on the real CLI."""

import json
import sys

import pytest
from claude_agent_sdk import ClaudeSDKClient, HookMatcher

import hooks_registry as gates
from hooks_registry import Reply
from hooks_registry.errors import HookboardError, Invalid
from hooks_registry.facts.tools import selects
from sessions import SessionConfig, build_session_options
from sessions.agent.tool_lists import agent_tools
from sessions.specs.definition import SpecDefinition
from tests.support import chain
from tests.support.agent import (
    MCP_SERVER,
    bash,
    call,
    converse,
    run_script,
    scripted_session,
    subagent,
    write,
)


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


@pytest.mark.parametrize("server", ["db", "my__db", "db_"])
def test_listing_one_tool_of_an_added_server_gives_no_other(server):
    main, _ = agent_tools(
        SpecDefinition.parse({"name": "a", "tools": [f"mcp__{server}__a"]}), [server]
    )
    assert [selects(main, f"mcp__{server}__{tool}") for tool in "ab"] == [True, False]


async def test_a_background_commands_end_does_not_lift_a_stop(tmp_path):
    async def ask(decision):
        if decision.call.tool_name == "Bash":
            return Reply("approve")
        return Reply(
            "stop" if decision.call.tool_input["file_path"].endswith("halt") else "approve"
        )

    behind = call("Bash", command="until [ -e go ]; do sleep .05; done", run_in_background=True)
    spec = {"mode": "interactive", "tools": ["Bash", "Write"], "sandbox": {"enabled": False}}
    steps = [behind, write("halt"), write("after")]
    with scripted_session(tmp_path, spec, steps, ask=ask) as run:
        async with ClaudeSDKClient(run.built.options) as client:
            await client.query("Go.")
            [message async for message in client.receive_response()]
            (run.workspace / "go").touch()
            *_, woken = [message async for message in client.receive_response()]
            assert (woken.origin["kind"], woken.num_turns) == ("task-notification", 0)
            assert not (run.workspace / "after").exists()
            await client.query("Go on.")
            [message async for message in client.receive_response()]
    assert (run.workspace / "after").exists()


async def test_a_call_that_could_not_be_recorded_ends_as_denied_in_the_file(tmp_path):
    async def record(_):
        raise OSError("full")

    run = await run_script(tmp_path, {}, [write("a")], record=record)
    last = json.loads(run.built.transcript_path.read_text().splitlines()[-1])
    assert (last["verdict"], last["hook"]) == ("deny", "transcript")


def test_paths_and_callbacks_are_taken_as_people_write_them(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    config = SessionConfig(workspace="~/w", protected="~/w/keys", attachments=["a"], home="~/h")
    spec = {"name": "a", "files": {"readable": ["src"]}}
    built = build_session_options(config, tmp_path / "run", spec, hooks={"PreToolUse": print})
    assert built.scope.is_protected(f"{tmp_path}/w/keys/k")
    assert not built.scope.is_protected(f"{tmp_path}/w/a")
    assert built.scope.readable[-1].holds(f"{tmp_path}/w/a")
    assert built.guard.links[-1].name == "print"


@pytest.mark.parametrize(
    ("listed", "whole"), [("mcp__github__a", False), ("mcp__*__a", False), ("mcp__gihtub__a", True)]
)
def test_a_slip_in_a_servers_name_gives_away_no_tool_unnoticed(tmp_path, listed, whole):
    spec = {"name": "a", "tools": [listed], "mcp_servers": {"GitHub": {"command": "true"}}}
    built = build_session_options({"workspace": tmp_path}, tmp_path / "run", spec)
    calls = (chain.call(f"mcp__GitHub__{tool}", tmp_path) for tool in "ab")
    allowed = [chain.decide(built.guard.links, one).verdict == "allow" for one in calls]
    assert (allowed, [listed in one for one in built.warnings]) == ([True, whole], [True] * whole)


async def test_mcp_tools_are_known_by_a_part_of_their_name_or_with_its_dots(tmp_path):
    server = {"command": sys.executable, "args": [MCP_SERVER, "{workspace}"]}
    spec = {
        "mcp_servers": {"notes": server},
        "subagents": {"helper": {"tools": ["mcp__notes__sa*", "mcp__notes__fail.with"]}},
        "hooks": ["no"],
    }
    rule = {"name": "no", "kind": "rule", "config": {"tools": ["mcp__notes__fail.with"]}}
    steps = [
        call(f"mcp__notes__{tool}", name="a") for tool in ("save", "fail_with", "surroundings")
    ]
    run = await run_script(tmp_path, spec, [subagent("helper", steps)], definitions=[rule])
    lines = map(json.loads, run.built.transcript_path.read_text().splitlines())
    denials = [line["hook"] for line in lines if line.get("verdict") == "deny"]
    assert (denials, (run.workspace / "a").exists()) == (["no", "subagent_bash"], True)


def test_a_wrong_step_is_named_by_its_place():
    with pytest.raises(Invalid) as refused:
        SpecDefinition.parse({"name": "a", "script": [{"say": "Hi."}, {"sya": "Bye."}]})
    assert list(refused.value.problems) == [("script", 1, "sya")]


def test_a_secret_cannot_make_the_cli_fill_a_header(tmp_path):
    server = {"url": "http://127.0.0.1/mcp", "headers": {"Key": "${KEY}"}}
    config = SessionConfig(workspace=tmp_path, secrets={"KEY": "a${ANTHROPIC_API_KEY}"})
    with pytest.raises(HookboardError, match="headers of notes"):
        build_session_options(
            config, tmp_path / "r", {"name": "a", "mcp_servers": {"notes": server}}
        )
