"""A program's own SDK session under a stored spec, on the real CLI and a real server."""

import asyncio
import re
import subprocess
import sys

import psutil
import pytest
from claude_agent_sdk import ClaudeSDKClient, query

from hooks_registry import Reply
from hooks_registry.errors import HookboardError
from sessions import SessionConfig, build_session_options
from sessions.isolation import tidy
from tests.support.stack import accepted, wait_for
from tests.support.terminal import Laptop, bash, call, rule, verdicts

slow = pytest.mark.slow
UNBOXED = {"tools": ["Bash", "Read"], "sandbox": {"enabled": False}}
WAITS = bash("touch began; until [ -e go ]; do sleep 0.05; done")


class Program(Laptop):
    def build(self, **config):
        known = {"server": self.stack.url, "token": self.stack.token, "env": self.model.env}
        config = SessionConfig(self.project, **known | config)
        return build_session_options(config, self.home / "run", self.spec)

    def name(self, hook):
        return f"{hook}-{self.tag}"

    async def begins(self):
        await asyncio.to_thread(wait_for, (self.project / "began").exists, "the command")


@pytest.fixture
def program(stack, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    yield lambda *hooks, on=stack, **spec: Program(tmp_path, on, hooks, **UNBOXED | spec)
    tidy(tmp_path / "home/run")


async def ask(built, prompt):
    return [message async for message in query(prompt=prompt, options=built.options)][-1]


def texts(run, type):
    return [event["data"]["text"] for event in run.events(type)]


async def test_a_session_is_recorded_and_ends_with_no_further_code(program, stack):
    asked, own_record = [], []

    async def approve(question):
        asked.append(question.call.tool_input["command"])
        return Reply("approve")

    async def record(one):
        own_record.append(one)

    mine = program(rule("no", "deny"), rule("maybe", "ask"))
    (mine.project / "main.py").write_text(f"token = {stack.token!r}")
    read = call("Read", file_path="{workspace}/main.py")
    prompt = mine.prompt([bash("touch no"), bash("touch maybe"), read, {"say": "All done."}])
    built = mine.build(
        ask=approve, record=record, server=f" {stack.url}/", token=f"{stack.token}\n"
    )

    await ask(built, prompt)

    run = mine.run()
    assert run.wait("succeeded")["driver"] == "sdk" and run.id in built.url
    assert mine.files() == {"main.py", "maybe"} and asked == ["touch maybe"]
    assert [verdict for _, verdict, _ in verdicts(run)] == ["deny", "allow", "allow"]
    assert [one.verdict for one in own_record] == ["deny", "allow", "allow"]
    assert [event["data"]["ran"] for event in run.events("tool_result")] == [False, True, True]
    assert (texts(run, "user_message"), texts(run, "text")) == ([prompt], ["All done."])
    assert "token = " in stack.model.told(prompt)
    assert stack.token not in stack.model.told(prompt) + str(run.events()) + repr(built)


@slow
async def test_resuming_and_using_options_again_go_on_with_the_run(program):
    mine = program({"kind": "limits", "config": {"calls": 2}})
    built = mine.build()
    first = await ask(built, mine.prompt([bash("touch a"), {"say": "One."}, bash("touch c")]))
    await ask(built, mine.prompt([bash("touch b")], "again"))
    mine.run().wait("succeeded")

    async with mine.build() as resumed:
        resumed.options.resume = first.session_id
        await ask(resumed, "Go on.")

    [run] = mine.runs()
    assert mine.files() == {"a", "b"}
    assert verdicts(run)[-1][2] == run.hook("limits")
    assert len(run.events("user_message")) == 3
    async with mine.build() as second:
        await ask(second, mine.prompt([bash("touch d")], "second"))
    assert mine.runs()[1].get()["state"] == "succeeded" and "d" in mine.files()


@slow
async def test_each_way_in_which_a_program_leaves_is_told(program):
    mine = program()

    async def work(built, name):
        (mine.project / "began").unlink(missing_ok=True)
        async with ClaudeSDKClient(built.options) as client:
            await client.query(mine.prompt([WAITS], name))
            await mine.begins()
            await client.interrupt()
            [_ async for _ in client.receive_response()]

    await work(mine.build(), "interrupted")
    assert "before the agent had finished" in mine.run().wait("stopped")["error"]
    assert mine.run().events("tool_result")[0]["data"]["interrupted"]

    with pytest.raises(KeyError):
        async with mine.build() as built:
            await work(built, "raises")
            raise KeyError("lost")
    assert mine.run().get()["error"] == "The program raised KeyError. 'lost'"

    async def cancelled():
        async with mine.build() as built:
            await ask(built, mine.prompt([WAITS], "cancelled"))

    (mine.project / "began").unlink()
    task = asyncio.create_task(cancelled())
    await mine.begins()
    task.cancel()
    await asyncio.wait([task])
    assert "CancelledError" in mine.run().wait("stopped")["error"]

    await ask_and_fail(mine)


async def ask_and_fail(mine):
    async with mine.build() as built, ClaudeSDKClient(built.options) as client:
        await client.query(mine.prompt([{"fault": {"status": 400}}], "fails"))
        [_ async for _ in client.receive_response()]
    assert "400" in mine.run().wait("failed")["error"]


@slow
async def test_a_question_for_another_person_goes_to_the_dashboard_and_a_cancel_holds(program):
    async def approve(question):
        return Reply("approve")

    mine = program(rule("maybe", "ask"), self_approval=False)
    built = mine.build(ask=approve)
    steps = [bash("touch maybe"), WAITS, bash("touch late"), bash("touch later")]
    working = asyncio.create_task(ask(built, mine.prompt(steps)))
    run = await asyncio.to_thread(mine.run)
    await asyncio.to_thread(run.answer, "reject")
    await mine.begins()
    run.post("cancel")
    (mine.project / "go").touch()
    await working

    assert mine.files() == {"began", "go"}
    assert [verdict for _, verdict, _ in verdicts(run)] == ["deny", "allow", "deny"]
    assert "cancelled this run" in (await ask(built, mine.prompt([], "again"))).result
    assert run.get()["state"] == "cancelled"


@slow
async def test_a_changed_spec_and_a_server_that_is_away_run_nothing(program, start_stack):
    mine = program(on=(stack := start_stack()))
    built = mine.build()
    accepted(
        stack.api.put("/baseline", json={"hooks": [stack._store_hook(rule("x", "deny"), "1")]})
    )
    assert "Build anew" in (await ask(built, mine.prompt([bash("touch old")], "old"))).result

    prompt = mine.prompt([bash("touch x"), WAITS, bash("touch unrecorded")])
    async with mine.build() as built:
        working = asyncio.create_task(ask(built, prompt))
        await mine.begins()
        stack.stop()
        (mine.project / "go").touch()
        await working
        stack.start()

    assert mine.files() == {"began", "go"}
    assert "Calls are denied until it is back" in stack.model.results(prompt)[-1]
    assert [hook for *_, hook in verdicts(mine.run())] == ["x-1", None, "transcript"]
    assert mine.run().get()["state"] == "succeeded"

    accepted(stack.api.put("/baseline", json={"require_sandbox": True}))
    with pytest.raises(HookboardError, match="does not allow sessions"):
        mine.build()
    accepted(stack.api.put("/baseline", json={"require_sandbox": True, "own_sessions": "on"}))
    with pytest.raises(HookboardError, match="requires the sandbox"):
        mine.build()


@slow
@pytest.mark.parametrize("killed", [False, True])
def test_the_agent_ends_with_a_program_that_exits_or_is_killed(program, killed):
    mine = program()
    script = f"""
import asyncio, os, sys
from claude_agent_sdk import ClaudeSDKClient
from sessions import SessionConfig, build_session_options

config = SessionConfig(".", server=os.environ["HOOKBOARD_URL"], token=os.environ["HOOKBOARD_TOKEN"])
client = ClaudeSDKClient(build_session_options(config, "../home/run", {mine.spec!r}).options)
loop = asyncio.new_event_loop()
loop.run_until_complete(client.connect({mine.prompt([WAITS])!r}))
loop.run_until_complete(asyncio.to_thread(sys.stdin.read))
assert "django" not in sys.modules
"""
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=mine.project, env=mine.env, stdin=subprocess.PIPE) as python:
        wait_for((mine.project / "began").exists, "the command")
        started = psutil.Process(python.pid).children(recursive=True)
        if killed:
            python.kill()
    wait_for(lambda: not any(map(is_alive, started)), "the agent's end")
    if not killed:  # Else the server ends it as it does any silent session.
        assert python.returncode == 0
        assert mine.run().get()["state"] == "stopped"


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_code_on_the_host_needs_consent_and_secrets_are_the_programs_own(program, stack):
    accepted(stack.api.put("/secrets/LINT_KEY", json={"value": "the-stored-value"}))
    config = {"command": "true", "where": "host", "secrets": ["LINT_KEY"]}
    lint = {"name": "lint", "kind": "command", "config": config}
    mine = program(lint, mcp_servers={"notes": {"command": "true"}})
    secrets = {"LINT_KEY": "the-own-value"}
    with pytest.raises(HookboardError, match="your own value for LINT_KEY"):
        mine.build()
    with pytest.raises(HookboardError, match="would run code") as refusal:
        mine.build(secrets=secrets)
    hook, server = re.findall(r"'([\w-]+@\w+)'", str(refusal.value))
    assert hook == f"{mine.name('lint')}@1"
    with pytest.raises(HookboardError, match="the MCP server 'true'"):
        mine.build(secrets=secrets, trusted=hook)

    built = mine.build(secrets=secrets, trusted=[hook, server])

    assert built.masker.text("the-stored-value") == "the-stored-value"
    assert not mine.runs()


@pytest.mark.parametrize(
    ("config", "spec", "said"),
    [
        ({"server": ""}, "a", "needs a `server`"),
        ({}, {"name": "a"}, "give the name of a spec"),
        ({"token": None}, "a", "Give a token"),
        ({"token": "two\nlines"}, "a", "Give a token"),
        ({"hooks": [rule("no", "deny")]}, "a", "brings its own"),
        ({"server": "http://127.0.0.1:port"}, "a", "is no address"),
        ({}, "nothing", "no spec of that name"),
    ],
)
def test_a_mistake_is_named(stack, tmp_path, config, spec, said):
    config = {"workspace": tmp_path, "server": stack.url, "token": stack.token, **config}
    with pytest.raises(HookboardError, match=said):
        build_session_options(config, tmp_path / "run", spec)
