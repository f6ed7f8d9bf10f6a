"""Behaviour of the bare SDK and CLI that Hookboard's design rests on. An upgrade must keep it."""

import asyncio
import json
import os

import pytest
from claude_agent_sdk import AgentDefinition, ClaudeAgentOptions, HookMatcher, SystemMessage

from hooks_registry.facts.tools import INPUT_FIELDS
from sessions.isolation import model_credentials
from sessions.scripted import ScriptedModel
from tests.support.agent import bash, call, converse, subagent, together, write_files

TOOLS = ["Agent", "Bash", "Read", "Write"]


def write(name):
    return call("Write", file_path=name, content="text")


def answer(event="PreToolUse", **fields):
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def named(hook_input):
    return hook_input["tool_input"]["file_path"].rpartition("/")[2]


@pytest.fixture
def play(tmp_path, tmp_path_factory):
    """Runs steps in tmp_path, with every tool allowed unless a hook says otherwise."""
    home = str(tmp_path_factory.mktemp("home"))

    async def play(steps, prompt="Go.", env=None, **options):
        with ScriptedModel(steps, record=True) as model:
            folders = dict.fromkeys(("HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_TMPDIR"), home)
            model.messages = await converse(
                ClaudeAgentOptions(
                    cwd=tmp_path,
                    env=model.env | folders | (env or {}),
                    allowed_tools=TOOLS,
                    **{"tools": TOOLS, "setting_sources": []} | options,
                ),
                prompt,
            )
        return model

    return play


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    for name in model_credentials(os.environ):
        monkeypatch.delenv(name)


async def test_separate_hooks_judge_the_original_input_while_the_rewrite_runs(play, tmp_path):
    judged = []

    async def rewrite(hook_input, *_):
        moved = {"file_path": str(tmp_path / "rewritten")}
        return answer(updatedInput=hook_input["tool_input"] | moved)

    async def gate(hook_input, *_):
        judged.append(hook_input["tool_input"]["file_path"])
        return {}

    await play([write("original")], hooks={"PreToolUse": [HookMatcher(hooks=[rewrite, gate])]})

    assert judged == [str(tmp_path / "original")]
    assert [path.name for path in tmp_path.iterdir()] == ["rewritten"]


@pytest.mark.parametrize(("failure", "ran"), [({}, ["raises"]), ({"on_failure": "block"}, [])])
async def test_a_raising_hook_blocks_only_when_told_and_a_slow_one_always(
    play, tmp_path, failure, ran
):
    async def faulty(hook_input, *_):
        if named(hook_input) == "hangs":
            await asyncio.sleep(60)
        raise RuntimeError("Faulty")

    matcher = HookMatcher(hooks=[faulty], timeout=1, **failure)
    model = await play([write("raises"), write("hangs")], hooks={"PreToolUse": [matcher]})

    assert len(model.results()) == 2
    assert [path.name for path in tmp_path.iterdir()] == ran


async def test_a_stop_ends_the_turn_but_lets_a_sibling_call_run(play, tmp_path):
    async def stop(hook_input, *_):
        stopping = answer(permissionDecision="deny") | {"continue_": False}
        return stopping if named(hook_input) == "stopped" else {}

    steps = [together(write("stopped"), write("sibling")), write("later")]
    model = await play(steps, hooks={"PreToolUse": [HookMatcher(hooks=[stop])]})

    assert [path.name for path in tmp_path.iterdir()] == ["sibling"]
    assert model.messages[-1].terminal_reason == "hook_stopped"


async def test_a_result_can_be_replaced_and_a_failure_only_withheld(play):
    events = []

    async def mask(hook_input, *_):
        events.append(event := hook_input["hook_event_name"])
        if event == "PostToolUse":
            return answer(event, updatedToolOutput=hook_input["tool_response"] | {"stdout": "hid"})
        return {"continue_": False} if "second" in json.dumps(hook_input) else {}

    names = ("PostToolUse", "PostToolUseFailure", "PostToolBatch")
    steps = [bash("echo shown"), bash("echo first; exit 3"), bash("echo second; exit 3")]
    model = await play(steps, hooks={name: [HookMatcher(hooks=[mask])] for name in names})

    assert model.results() == ["hid", "Exit code 3\nfirst"]
    assert events[::2] == ["PostToolUse", "PostToolUseFailure", "PostToolUseFailure"]


async def test_hooks_are_told_the_subagent_and_the_folder_of_each_call(play, tmp_path):
    seen = []

    async def note(hook_input, *_):
        seen.append(hook_input)
        return {}

    launch = subagent("helper", [bash("true")])
    launch["calls"][0]["tool"] = "Task"
    launch["calls"][0]["input"]["run_in_background"] = False
    await play(
        [launch, call("Unknown"), call("Write"), bash("mkdir sub; cd sub"), write("a")],
        agents={"helper": AgentDefinition(description="Helps", prompt="Help.", tools=["Bash"])},
        hooks={"PreToolUse": [HookMatcher(hooks=[note])]},
    )

    assert [(one["tool_name"], one.get("agent_type"), "agent_id" in one) for one in seen] == [
        ("Agent", None, False),
        ("Bash", "helper", True),
        ("Bash", None, False),
        ("Write", None, False),
    ]
    assert seen[-1]["cwd"] == str(tmp_path / "sub")
    assert seen[-1]["tool_input"]["file_path"] == str(tmp_path / "sub/a")


@pytest.mark.parametrize("guarded", [True, False])
async def test_options_keep_prompts_and_settings_files_from_acting(play, tmp_path, guarded):
    hook = {"hooks": [{"type": "command", "command": "touch ran"}]}
    settings = json.dumps({"hooks": {"UserPromptSubmit": [hook]}})
    write_files(tmp_path, {"file.txt": "FILE TEXT", ".claude/settings.json": settings})

    model = await play(
        [], "See @file.txt", verbatim_prompts=guarded, setting_sources=[] if guarded else None
    )

    assert ("FILE TEXT" in str(model.requests)) is not guarded
    assert (tmp_path / "ran").exists() is not guarded


async def test_a_refused_key_is_retried_and_then_ends_as_a_success_with_an_error(play):
    model = await play([{"fault": {"status": 401}}], env={"CLAUDE_CODE_MAX_RETRIES": "1"})

    ending = model.messages[-1]
    assert (ending.subtype, ending.is_error, ending.terminal_reason) == (
        "success",
        True,
        "api_error",
    )
    assert "api_retry" in [one.subtype for one in model.messages if isinstance(one, SystemMessage)]


async def test_the_turn_limit_has_its_own_ending(play, tmp_path):
    model = await play([write("one"), write("two"), write("three")], max_turns=1)

    assert model.messages[-1].subtype == "error_max_turns"
    assert not (tmp_path / "three").exists()


async def test_rules_know_every_input_field_of_the_tools(play):
    model = await play([{"say": "Done."}], tools=list(INPUT_FIELDS))
    offered = {tool["name"]: tool["input_schema"] for tool in model.requests[0]["tools"]}
    # The CLI does not offer TodoWrite to every model, and PushBranch is Hookboard's own.
    for tool in INPUT_FIELDS.keys() - {"TodoWrite", "PushBranch"}:
        assert set(offered[tool]["properties"]) == set(INPUT_FIELDS[tool].split()), tool
