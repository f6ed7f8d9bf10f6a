import asyncio

import pytest

from hooks_registry import Reply
from hooks_registry.builtins.file_scope import file_scope_gate
from hooks_registry.builtins.modes import plan_gate
from hooks_registry.calls import Answer
from hooks_registry.facts.scope import FileScope
from hooks_registry.guard import Guard
from hooks_registry.links import Link
from tests.support.chain import call, says


def replying(*replies, meanwhile=lambda: None):
    async def ask(decision):
        ask.shown.append(decision)
        meanwhile()
        return replies[len(ask.shown) - 1]

    ask.shown = []
    return ask


@pytest.mark.parametrize(
    ("answer", "verdict", "source"),
    [
        ("approve", "allow", "person"),
        ("reject", "deny", "person"),
        ("stop", "stop", "person"),
        ("expired", "deny", "expiry"),
        ("yes", "deny", "hook"),
    ],
)
async def test_a_person_is_asked_once_however_many_hooks_ask(answer, verdict, source):
    ask = replying(Reply(answer))
    decision = await Guard([says("a", "ask"), says("b", "ask")], ask=ask).decide(call())
    assert (decision.verdict, decision.source) == (verdict, source)
    assert [[step.link.name for step in shown.asks] for shown in ask.shown] == [["a", "b"]]


async def test_with_nobody_to_ask_a_question_is_a_denial():
    ask = replying(Reply("approve"))
    for guard in (Guard([says("a", "ask")]), Guard([says("a", "ask")], mode="autonomous", ask=ask)):
        decision = await guard.decide(call())
        assert (decision.verdict, decision.hook) == ("deny", "a")
    assert ask.shown == []


async def test_built_ins_judge_the_disk_again_after_an_approval(tmp_path):
    (tmp_path / "work").mkdir()
    gate = Link("file_scope", file_scope_gate(FileScope.of(tmp_path / "work")), builtin=True)
    ask = replying(
        Reply("approve"), meanwhile=lambda: (tmp_path / "work/a").symlink_to(tmp_path / "out")
    )
    guard = Guard([gate, says("a", "ask")], ask=ask)
    decision = await guard.decide(call(file_path=str(tmp_path / "work/a")))
    assert (decision.verdict, decision.hook, len(ask.shown)) == ("deny", "file_scope", 1)


async def test_built_ins_judge_the_mode_again_after_an_approval():
    guard = Guard([Link("plan", plan_gate(), builtin=True), says("a", "ask")])
    guard.ask = replying(Reply("approve"), meanwhile=lambda: setattr(guard, "mode", "plan"))
    assert (await guard.decide(call("Bash"))).hook == "plan"


async def test_an_edit_goes_through_the_chain_again():
    gate = Link("gate", lambda c: Answer("deny" if c.tool_input["n"] > 5 else None))
    links = [gate, says("a", "ask")]
    fine = await Guard(links, ask=replying(Reply("approve", new_input={"n": 2}))).decide(call(n=1))
    assert (fine.verdict, fine.first_input, fine.call.tool_input) == ("allow", {"n": 1}, {"n": 2})
    bad = await Guard(links, ask=replying(Reply("approve", new_input={"n": 9}))).decide(call(n=1))
    assert (bad.verdict, bad.hook) == ("deny", "gate")


async def test_an_edit_from_one_to_true_is_an_edit():
    ask = replying(Reply("approve", new_input={"n": True}))
    decision = await Guard([says("a", "ask")], ask=ask).decide(call(n=1))
    assert decision.call.tool_input["n"] is True


async def test_an_edit_that_raises_a_new_question_is_asked_about():
    big = Link("big", lambda c: Answer("ask" if c.tool_input["n"] > 5 else None))
    ask = replying(Reply("approve", new_input={"n": 9}), Reply("reject"))
    decision = await Guard([big, says("a", "ask")], ask=ask).decide(call(n=1))
    assert (decision.verdict, decision.first_input, len(ask.shown)) == ("deny", {"n": 1}, 2)


async def test_a_stop_reaches_calls_that_arrived_with_it_until_the_next_turn():
    async def slow_stop(call):
        await asyncio.sleep(0.02 if call.tool_name == "Grep" else 0)
        return Answer("stop" if call.tool_name == "Grep" else None)

    guard = Guard([Link("stopper", slow_stop)])
    both = await asyncio.gather(guard.decide(call("Grep")), guard.decide(call("Read")))
    assert [(d.verdict, d.hook, d.end_turn) for d in both] == [
        ("stop", "stopper", True),
        ("deny", "stopper", True),
    ]
    guard.new_turn()
    assert (await guard.decide(call("Read"))).verdict == "allow"


async def test_a_decision_that_cannot_be_stored_denies():
    async def record(decision):
        raise OSError("No space left on device")

    decision = await Guard([says("a", "allow")], record=record).decide(call())
    assert (decision.verdict, decision.hook) == ("deny", "transcript")
    assert "No space left" in decision.reason


async def test_a_hook_that_only_ends_the_turn_is_named_for_the_calls_after_it():
    guard = Guard([Link("enough", lambda c: Answer(reason="That will do.", end_turn=True))])
    first, second = [await guard.decide(call()) for _ in range(2)]
    assert (first.verdict, second.verdict, second.hook) == ("allow", "deny", "enough")
    assert "That will do." in second.reason
