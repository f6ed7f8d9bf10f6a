import asyncio
import random

import pytest

from hooks_registry.decisions import Reply
from hooks_registry.record.records import DecisionRecord, EventRecord
from sessions.agent.session_config import SessionConfig
from sessions.models import Attempt, Event
from sessions.options import Driver, build_session_options
from sessions.record import events
from sessions.record.hook_states import hook_states
from sessions.record.store import RunStore
from sessions.runs.launching import Launch, launch_run
from sessions.worker.attempt.preparation import store_snapshot
from tests.support.chain import rule
from tests.support.judged import replayed, store_spec

EVENTS = ["PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop"]
# Each verdict depends on all that came before, on the clock and on chance.
CHAOTIC = """
import datetime, hashlib, random

def hook(given, tool_use_id, context):
    seen = [given.get(key) for key in ("hook_event_name", "tool_input", "tool_response", "prompt")]
    seen += [context["state"], context["run"], context["paths"]]
    seen += [datetime.datetime.now(), random.random()]
    digest = hashlib.sha256(str(seen).encode()).hexdigest()
    if given["hook_event_name"] != "PreToolUse":
        context["state"]["digest"] = digest
        return {}
    context["state"]["calls"] = context["state"].get("calls", []) + [digest[:4]]
    verdict = {"0": "deny", "1": "deny", "2": "ask", "3": "ask"}.get(digest[0])
    return {"hookSpecificOutput": {"permissionDecision": verdict}}
"""
TESTED = """
def hook(given, tool_use_id, context):
    event, tool = given["hook_event_name"], given.get("tool_name")
    if event == "PostToolUse" and tool == "Bash":
        context["state"]["tested"] = "passed" in given["tool_response"]["stdout"]
    if event == "PreToolUse" and tool == "Write" and not context["state"].get("tested"):
        return {"decision": "block", "reason": "Run the tests first."}
    return {}
"""
AT_MOST = """
def hook(given, tool_use_id, context):
    context["state"]["n"] = context["state"].get("n", 0) + 1
    return {"decision": "block"} if context["state"]["n"] > %d else {}
"""
COUNTS_SHORT_READS = """
def hook(given, tool_use_id, context):
    read, count = given["tool_input"], context["state"].get("count", 0)
    if count == 2 or (count and read["file_path"] == "c.log" and "limit" not in read):
        return {"decision": "block"}
    context["state"]["count"] = count + 1
    return {"hookSpecificOutput": {"permissionDecision": "ask" if "limit" in read else None}}
"""
LOG_WAS_READ = {
    "tools": ["Read"],
    "match": [{"field": "file_path", "op": "glob", "value": "*.log"}],
}


def function(name, code, **config):
    return {"name": name, "kind": "function", "config": {"code": code, **config}}


def launch(author):
    return launch_run(launch=Launch(spec="work", prompt="Work."), author=author)


def follow_up(run):
    last = run.latest_attempt()
    frozen = {"spec_body": last.spec_body, "chain_body": last.chain_body}
    attempt = Attempt.objects.create(run=run, number=last.number + 1, **frozen)
    RunStore(attempt).append(
        events.FollowedUp(attempt=attempt.number, current_hooks=False, hooks=[])
    )


def play(run, workspace, batches, ask=None):
    """Sends an attempt's hook events as the CLI would. The calls of a batch are parallel.

    A call is a tool, its input, and what it prints, or None if it fails. Returns the states.
    """
    attempt, records = run.latest_attempt(), []

    async def keep(record):
        records.append(record)

    config = SessionConfig(workspace, {}, ask, record=keep, chain=attempt.chain, private=True)
    driver = Driver(states=hook_states(run_id=run.id), author=run.author.username)
    folder = workspace.parent / str(attempt.pk)
    built = build_session_options(config, folder, attempt.spec, driver=driver)
    store_snapshot(attempt, built)
    callbacks = built.dispatcher.callbacks()

    async def send(event, **wire):
        wire |= {"hook_event_name": event, "cwd": str(workspace)}
        return await callbacks[event](wire, None, None) if event in callbacks else {}

    async def use(name, tool, given, printed):
        wire = {"tool_name": tool, "tool_input": given, "tool_use_id": name}
        answer = (await send("PreToolUse", **wire))["hookSpecificOutput"]
        if answer["permissionDecision"] != "allow":
            return
        wire["tool_input"] = answer.get("updatedInput", given)
        if printed is None:
            await send("PostToolUseFailure", error="Exit code 1", **wire)
        else:
            await send("PostToolUse", tool_response={"stdout": printed}, **wire)
        told = {"result": printed or "", "is_error": printed is None, "ran": True}
        records.append(events.ToolResult(tool_use_id=name, tool_name=tool, **told))

    async def turn():
        await send("UserPromptSubmit", prompt="Work.")
        for n, batch in enumerate(batches):
            await asyncio.gather(*(use(f"t{attempt.pk}.{n}.{m}", *c) for m, c in enumerate(batch)))
        await send("Stop")

    asyncio.run(turn())
    store = RunStore(attempt)
    for record in records:
        if isinstance(record, DecisionRecord):
            store.store_decision(record)
        elif isinstance(record, EventRecord):
            store.unsaved_states |= record.states
            store.queue(events.HookInput(**record.model_dump()))
        elif isinstance(record, events.ToolResult):
            store.queue(record)
    store.append()
    return built.guard.states


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path.resolve() / "work"
    (folder / "src").mkdir(parents=True)
    (folder / "alias").symlink_to("src")
    return folder


@pytest.mark.parametrize("seed", range(3))
def test_an_unchanged_chain_with_state_changes_nothing(admin, workspace, seed):
    chance = random.Random(seed)

    def call():
        path, printed = (
            chance.choice(["src/a", "alias/b", "c.log"]),
            chance.choice(["a", "b", None]),
        )
        file, line = {"file_path": path}, {"command": f"cat {path}"}
        return (*chance.choice([("Read", file), ("Write", file), ("Bash", line)]), printed)

    async def ask(question):
        for _ in range(chance.randrange(30)):
            await asyncio.sleep(0.0002)  # Other calls are decided meanwhile.
        edit = Reply("approve", new_input=question.call.tool_input | {"edited": True})
        return chance.choice([edit, Reply("approve"), Reply("approve"), Reply("reject")])

    hooks = [
        function("chaotic", CHAOTIC, other_events=EVENTS),
        function("writes", AT_MOST % 6, matcher="Write"),
        rule("short", "rewrite", "Read", "file_path", "glob", "*.log", set={"limit": 5}),
        rule("check", "ask", "Write", "file_path", "glob", "src/**"),
        rule("later", "ask", "Read", "file_path", "glob", "src/**", after=LOG_WAS_READ),
    ]
    store_spec(admin, chance.sample(hooks, len(hooks)))
    for run in (launch(admin), launch(admin)):
        play(run, workspace, [[call() for _ in range(3)] for _ in range(5)], ask)
        follow_up(run)
        states = play(run, workspace, [[call() for _ in range(3)] for _ in range(5)], ask)
        assert hook_states(run_id=run.id) == states

    replay = replayed(admin)
    assert (replay.state, replay.calls, replay.unchanged) == ("succeeded", 60, 60)
    assert replay.guessed == 0


def test_after_a_wait_a_hook_is_replayed_on_the_rewritten_input_alone(admin, workspace):
    other_call_ran = asyncio.Event()

    async def ask(question):
        if question.call.tool_input["file_path"] == "c.log":
            await other_call_ran.wait()
        other_call_ran.set()
        return Reply("approve")

    short = rule("short", "rewrite", "Read", "file_path", "glob", "*.log", set={"limit": 5})
    store_spec(admin, [function("counts", COUNTS_SHORT_READS), short])
    log, other = ("Read", {"file_path": "c.log"}, "a"), ("Read", {"file_path": "a", "limit": 1}, "")
    assert play(launch(admin), workspace, [[log, other], [other]], ask) == {"counts": {"count": 2}}

    replay = replayed(admin)
    assert (replay.calls, replay.unchanged) == (3, 3)

    # The property rests on the recorded events.
    Event.objects.filter(type=events.HookInput.type).delete()
    assert replayed(admin).unchanged < 60


WRITE = [("Write", {"file_path": "a"}, "")]


def changes(replay):
    found = replay.found.order_by("decision__seq")
    return [(int(c.decision.tool_use_id.split(".")[1]), c.change, c.guessed) for c in found]


def test_a_draft_has_its_own_state(admin, workspace):
    store_spec(admin, [function("writes", AT_MOST % 2)])
    play(launch(admin), workspace, [WRITE] * 4)
    fewer, more = ([function("writes", AT_MOST % most)] for most in (1, 3))

    assert changes(replayed(admin, hooks=fewer)) == [(1, "newly_denied", False)]
    assert changes(replayed(admin, hooks=more)) == [(2, "newly_allowed", False)]


def test_a_new_hook_gets_results_from_the_transcript_unless_the_call_is_denied(admin, workspace):
    store_spec(admin, [])
    play(launch(admin), workspace, [WRITE, [("Bash", {"command": "make"}, "3 passed")], WRITE])
    tested = function("tested", TESTED, other_events=["PostToolUse"])
    no_make = rule("no-make", "deny", "Bash", "program", "equals", "make")

    assert changes(replayed(admin, hooks=[tested])) == [(0, "newly_denied", False)]
    assert replayed(admin, hooks=[tested, no_make]).newly_denied == 3
    opposite = function("tested", TESTED.replace("and not", "and"), other_events=["PostToolUse"])
    assert changes(replayed(admin, hooks=[opposite])) == [(2, "newly_denied", True)]
