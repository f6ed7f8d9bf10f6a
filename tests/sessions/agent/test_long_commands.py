"""Timeouts and background commands, and what the model is offered for them."""

import asyncio
import json
import time

import psutil
import pytest
from claude_agent_sdk import ClaudeSDKClient

from hooks_registry.calls import Call
from hooks_registry.decisions import Reply
from hooks_registry.facts.tools import AWAIT_COMMAND, STOP_COMMAND
from sessions.agent.background import BackgroundCommand
from sessions.configuration.files.file import read_config_file
from sessions.configuration.ready_specs import READY
from tests.support.agent import bash, call, run_script, scripted_session, subagent
from tests.support.sites import site

PLAIN = {"tools": ["Bash"], "sandbox": {"enabled": False}}
GUARD = {"name": "secrets", "kind": "secret_guard"}
SECRET = {"secrets": {"TOKEN": "hunter2-hunter2"}, "definitions": [GUARD]}
MASKING = {"secrets": ["TOKEN"], "hooks": ["secrets"]}
either_way = pytest.mark.parametrize(
    "sandbox", [False, pytest.param(True, marks=pytest.mark.sandbox)]
)


def behind(command):
    return call("Bash", command=command, run_in_background=True)


def awaiting(**more):
    return call(AWAIT_COMMAND, task_id="{task}", **more)


def is_running(argument):
    return any(p.info["cmdline"] == ["sleep", argument] for p in psutil.process_iter(["cmdline"]))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


def results_on_record(run):
    lines = map(json.loads, run.built.transcript_path.read_text().splitlines())
    return [line for line in lines if line["event"] == "post_tool_use"]


@either_way
async def test_a_command_is_ended_at_the_limit_and_its_output_is_masked(tmp_path, sandbox):
    spec = PLAIN | MASKING | {"sandbox": {"enabled": sandbox}, "limits": {"command_seconds": 2}}
    slow = call("Bash", command="echo so far $TOKEN; sleep 71.1; touch late", timeout=900_000)

    async def check(wire, *_):
        await until(lambda: not is_running("71.1"))
        return {}

    steps = [slow, bash("echo next")]
    run = await run_script(tmp_path, spec, steps, hooks={"PreToolUse": [check]}, **SECRET)
    assert run.results[0].startswith("so far [secret:TOKEN]\nThe command passed its timeout of 2 s")
    assert "and was ended" in run.results[0]
    assert run.results[1] == "next"
    assert not (run.workspace / "late").exists()
    assert "task-notification" not in run.told
    assert [line["is_error"] for line in results_on_record(run)] == [True, False]


async def test_a_command_that_cannot_be_found_is_not_said_to_have_ended(tmp_path):
    steps = [call("Bash", command="exec >log 2>&1; sleep 3", timeout=500)]
    run = await run_script(tmp_path, PLAIN, steps)
    assert f"may still be running. End it with {STOP_COMMAND}" in run.results[0]


async def test_a_subagents_own_timeout_holds(tmp_path):
    steps = [subagent("helper", [call("Bash", command="sleep 71.2", timeout=500)])]
    run = await run_script(tmp_path, PLAIN | {"subagents": {"helper": {}}}, steps)
    assert "timeout of 0.5 s and was ended" in run.results[0]


@either_way
async def test_a_background_command_can_be_awaited_and_stopped(tmp_path, sandbox):
    spec = PLAIN | MASKING | {"sandbox": {"enabled": sandbox}, "mode": "autonomous"}
    steps = [
        behind("until [ -e go ]; do sleep .05; done; echo $TOKEN; exit 3"),
        awaiting(timeout=100),
        bash("touch go"),
        awaiting(),
        behind("sleep 71.3"),
        call(STOP_COMMAND, task_id="{task}"),
        awaiting(),
        call(AWAIT_COMMAND, task_id="unknown"),
    ]
    run = await run_script(tmp_path, spec, steps, **SECRET)
    _, early, _, late, _, _, stopped, unknown = run.results
    assert early == "The command is still running."
    assert late.split("\n")[:2] == ["The command has ended.", "[secret:TOKEN]"]
    assert late.endswith("[the command failed with exit code 3]")
    assert stopped == "The command has ended.\n[the command was stopped]"
    assert "No background command has that ID" in unknown


async def test_stopping_and_awaiting_trip_no_default_and_no_limit(tmp_path):
    hooks = [
        {"name": "bash", "kind": "rule", "config": {"tools": ["Bash"], "action": "allow"}},
        {"name": "few", "kind": "limits", "config": {"repeats": 1, "per_tool": {"mcp__*": 1}}},
    ]
    spec = PLAIN | {"otherwise": "deny", "hooks": ["bash", "few"]}
    steps = [behind("sleep 71.4"), *[awaiting(timeout=1)] * 3, call(STOP_COMMAND, task_id="{task}")]
    run = await run_script(tmp_path, spec, steps, definitions=hooks)
    assert run.results[1:4] == ["The command is still running."] * 3
    assert "Successfully stopped" in run.results[4]
    run.built.guard.mode = "plan"
    for tool in (AWAIT_COMMAND, STOP_COMMAND):
        assert (await run.built.guard.evaluate(Call(tool, {}, "/"))).verdict == "allow"


async def test_the_tools_go_to_the_agent_that_has_bash(tmp_path):
    spec = PLAIN | {"tools": ["Read"], "subagents": {"runner": {"tools": ["Bash"]}}}
    steps = [subagent("runner", [behind("echo done"), awaiting()]), awaiting()]
    run = await run_script(tmp_path, spec, steps)
    assert run.results[1] == "The command has ended.\ndone"
    assert "Only a subagent may use" in run.results[3]


async def test_the_ready_spec_offers_only_what_may_be_used(tmp_path):
    ready = read_config_file(READY).specs[0].model_dump(include={"tools", "subagents"})
    run = await run_script(tmp_path, PLAIN | ready, [subagent("explorer", [])])
    main, explorer, _ = run.model.requests
    offered = [{tool["name"] for tool in request["tools"]} for request in (main, explorer)]
    assert offered[0] == {*ready["tools"], "Agent", AWAIT_COMMAND, STOP_COMMAND}
    assert offered[1] == {"Read", "Glob", "Grep"}
    types = run.told.partition("Available agent types")[2].partition("\n\n")[0]
    assert [line.partition(":")[0] for line in types.splitlines()[1:]] == ["- explorer"]
    assert "forks yourself" not in json.dumps(main["tools"])
    assert "default 600000, max 600000" in json.dumps(main["tools"])


def through(proxy):
    return {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url, "NO_PROXY": "127.0.0.1"}


def is_held(run):
    return any("task_started" in str(message) for message in run.messages)


async def drain(client, run):
    async for message in client.receive_response():
        run.messages.append(message)


@pytest.mark.sandbox
@pytest.mark.parametrize("ending", ["approve", "interrupt"])
async def test_waiting_for_a_person_does_not_count_towards_a_timeout(tmp_path, ending):
    answered = asyncio.Event()

    async def ask(question):
        await answered.wait()
        return Reply("approve")

    command = "sleep 71.5 & curl -sS -m 60 http://slow.test/; kill $!; exit 4"
    steps = [call("Bash", command=command, timeout=3000)]
    with (
        site("127.0.0.1", b"The page") as proxy,
        scripted_session(tmp_path, {"tools": ["Bash"]}, steps, ask=ask, env=through(proxy)) as run,
    ):
        async with ClaudeSDKClient(run.built.options) as client:
            await client.query("Go.")
            turn = asyncio.create_task(drain(client, run))
            await until(lambda: is_held(run))
            if ending == "approve":
                well_past_the_timeout = time.monotonic() + 1
                await until(lambda: time.monotonic() > well_past_the_timeout)
                answered.set()
            else:
                await client.interrupt()
            await turn
            await until(lambda: not is_running("71.5"))
            answered.set()
    if ending == "approve":
        assert run.results == ["The page\n[the command failed with exit code 4]"]
    else:
        assert run.messages[-1].terminal_reason.startswith("aborted")


@pytest.mark.sandbox
@pytest.mark.parametrize(("answer", "news"), [("approve", "is now open"), ("reject", "refused")])
async def test_a_client_that_gave_up_learns_the_answer(tmp_path, answer, news):
    async def ask(question):
        await until(lambda: ended)
        return Reply(answer)

    steps = [bash("curl -sS -m 1 http://slow.test/"), bash("curl -sS -m 9 http://slow.test/")]
    ended = []
    with (
        site("127.0.0.1", b"The page") as proxy,
        scripted_session(tmp_path, {"tools": ["Bash"]}, steps, ask=ask, env=through(proxy)) as run,
    ):
        dispatcher = run.built.dispatcher
        finish = dispatcher.finish_result
        dispatcher.finish_result = lambda wire: ended.append(wire) or finish(wire)
        async with ClaudeSDKClient(run.built.options) as client:
            await client.query("Go.")
            await drain(client, run)
    assert "timed out" in run.results[0]
    assert news in json.dumps(run.model.requests[1]["messages"][2:])
    assert (run.results[1] == "The page") == (answer == "approve")


def test_long_output_is_cut_at_a_line(tmp_path):
    (tmp_path / "out").write_text("a whole line\n" * 9000 + "\n[exited with code 0]\n")
    output = BackgroundCommand("", tmp_path / "out", 0).output()
    note, *lines = output.text.split("\n")
    assert note == f"[earlier output is in {tmp_path}/out]"
    assert (set(lines), output.status) == ({"a whole line"}, 0)


@pytest.mark.parametrize("path", ["file-link", "folder-link/private"])
def test_no_link_is_followed_to_an_output_file(tmp_path, path):
    (tmp_path / "private").write_text("private")
    (tmp_path / "file-link").symlink_to(tmp_path / "private")
    (tmp_path / "folder-link").symlink_to(tmp_path)
    assert "cannot be read" in BackgroundCommand("", tmp_path / path, 0).output().text
