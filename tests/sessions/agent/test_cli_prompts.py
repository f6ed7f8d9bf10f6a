"""Calls that the chain allows and the CLI would refuse by itself."""

import json

import pytest
from claude_agent_sdk import ToolPermissionContext

from hooks_registry.decisions import Reply
from tests.support.agent import (
    bash,
    call,
    run_script,
    scripted_session,
    workspace_in,
    write,
    write_files,
)

SENSITIVE = [
    ".pre-commit-config.yaml",
    ".npmrc",
    ".husky/pre-commit",
    ".devcontainer/devcontainer.json",
    ".vscode/settings.json",
    ".bashrc",
    ".mcp.json",
]
PLAIN = {"tools": ["Read", "Write", "Grep", "Bash"], "sandbox": {"enabled": False}}


def decisions(run):
    lines = map(json.loads, run.built.transcript_path.read_text().splitlines())
    return [(line["verdict"], line["source"]) for line in lines if "verdict" in line]


def answering(reply, asked):
    async def ask(question):
        asked.append(question.call.tool_input)
        return reply

    return ask


async def test_the_chains_allow_stands_in_a_private_workspace(tmp_path):
    never = [".git/config", ".claude/settings.json"]
    run = await run_script(tmp_path, {}, list(map(write, SENSITIVE + never)), private=True)
    assert [name for name in SENSITIVE + never if (run.workspace / name).exists()] == SENSITIVE
    assert decisions(run) == [("allow", "otherwise")] * len(SENSITIVE) + [("deny", "hook")] * 2


@pytest.mark.parametrize("step", [write(".npmrc"), bash("echo text > .npmrc")])
@pytest.mark.parametrize("answer", ["approve", "reject", None])
async def test_a_persons_own_folder_needs_their_approval(tmp_path, step, answer):
    ask = answer and answering(Reply(answer), [])
    run = await run_script(tmp_path, PLAIN, [step], ask=ask)
    approved = answer == "approve"
    assert (run.workspace / ".npmrc").exists() == approved
    assert decisions(run) == [("allow", "otherwise"), ("allow" if approved else "deny", "cli")]


async def test_a_file_outside_a_private_workspace_is_a_persons_own(tmp_path):
    spec = {"files": {"writable": [str(tmp_path / "own")]}}
    step = call("Write", file_path=str(tmp_path / "own/.bashrc"), content="text")
    run = await run_script(tmp_path, spec, [step], private=True)
    assert "Nobody can be asked" in run.results[0]
    assert not (tmp_path / "own").exists()


async def test_nobody_is_asked_twice(tmp_path):
    asked = []
    ask = answering(Reply("approve"), asked)
    run = await run_script(tmp_path, {"mode": "interactive"}, [write(".npmrc")], ask=ask)
    assert (len(asked), (run.workspace / ".npmrc").read_text()) == (1, "text")


@pytest.mark.parametrize(("name", "written"), [(".npmrc", [".npmrc"]), (".git/config", [])])
async def test_an_edit_takes_the_chain_and_is_what_runs(tmp_path, name, written):
    edit = {"file_path": str(workspace_in(tmp_path) / name), "content": "edited"}
    ask = answering(Reply("approve", new_input=edit), [])
    run = await run_script(tmp_path, {}, [write(".npmrc")], ask=ask)
    found = {path.name: path.read_text() for path in run.workspace.rglob("*")}
    assert found == dict.fromkeys(written, "edited")
    assert f"{'It runs' if written else 'It was denied'} with these values" in run.told
    assert '"content": "edited"' in run.told


async def test_stopping_at_the_question_ends_the_turn(tmp_path):
    ask = answering(Reply("stop"), [])
    run = await run_script(tmp_path, {}, [write(".npmrc"), write("after")], ask=ask)
    assert list(run.workspace.iterdir()) == []
    assert run.built.guard.stopped_by.verdict == "stop"


async def test_only_the_input_that_was_allowed_passes(tmp_path):
    with scripted_session(tmp_path, {}, [], private=True) as run:
        given = {"file_path": str(run.workspace / ".npmrc"), "content": "judged"}
        await run.built.dispatcher.callbacks()["PreToolUse"](
            {"tool_name": "Write", "tool_input": given}, "one", None
        )
        tries = [("one", given), ("two", given), ("one", given | {"content": "other"})]
        answers = [
            await run.built.options.can_use_tool(
                "Write", tried, ToolPermissionContext(tool_use_id=id)
            )
            for id, tried in tries
        ]
    assert [answer.behavior for answer in answers] == ["allow", "deny", "deny"]


@pytest.mark.parametrize("private", [True, False])
async def test_the_clis_heuristics_refuse_no_ordinary_call(tmp_path, private):
    outside = tmp_path / "outside"
    write_files(outside, {"note": "found"})
    write_files(workspace_in(tmp_path), {"x/a": "", "build/b": ""})
    commands = [
        "git init -q x && cd x && git status -s && cd ..",
        f"echo text > {outside}/redirected",
        "cat > heredoc <<END\ntext\nEND",
        "rm -rf build",
        "true &",
        'rm -rf "$(echo absent)"',
        *(["echo text >> .npmrc", "mkdir .vscode; echo {} > .vscode/settings.json"] * private),
    ]
    steps = [
        *(bash(f"{command}\necho found") for command in commands),
        call("Read", file_path=f"{outside}/note"),
        call("Grep", pattern="found", path=str(outside), output_mode="content"),
        call("Write", file_path=f"{outside}/found", content="text"),
    ]
    files = {"readable": [".", str(outside)], "writable": [".", str(outside)]}
    run = await run_script(tmp_path, PLAIN | {"files": files}, steps, private=private)
    assert all(result.count("found") for result in run.results)
    assert decisions(run) == [("allow", "otherwise")] * len(steps)
