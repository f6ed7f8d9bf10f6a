import asyncio
from dataclasses import replace

import pytest

from hooks_registry.calls import Answer, Call, Reaction
from hooks_registry.decisions import Reply
from hooks_registry.guard import Guard
from hooks_registry.links import Link
from tests.support.chain import call, says, sets


def counter(name="count", then=lambda count, call: Answer(), **link):
    """Counts calls and results. `then` answers a call, given the count before it."""

    async def judge(call):
        await asyncio.sleep(0)
        count = call.state.get("n", 0)
        return replace(then(count, call), state={"n": count + 1})

    async def react(event):
        await asyncio.sleep(0)
        return Reaction(state={"n": event.call.state.get("n", 0) + 1})

    return Link(name, judge, {"PostToolUse": react}, keeps_state=True, **link)


def result(guard):
    return guard.react_all({"hook_event_name": "PostToolUse"}, Call("Write", {}, "/"))


ASKS_IF_HELD = Link("held", lambda call: Answer("ask" if "held" in call.tool_input else None))


def decide_with_a_call_between(links):
    """Approves each question about one call. Another call runs while the first question waits."""
    questions = []

    async def ask(question):
        questions.append([step.answer.reason for step in question.asks])
        if len(questions) == 1:
            assert (await guard.decide(call())).verdict == "allow"
        return Reply("approve")

    guard = Guard(links, ask=ask)
    return asyncio.run(guard.decide(call(held=True))), questions, guard.states


def test_a_change_is_kept_once_through_a_rewrite_an_edit_and_a_wait():
    async def edit(question):
        return Reply("approve", new_input={"held": "edited", "x": 1})

    guard = Guard(
        [counter(), counter("watch", observe=True), sets("x", x=1), ASKS_IF_HELD], ask=edit
    )
    decision = asyncio.run(guard.decide(call(held=True)))
    assert [step.link.name for step in decision.steps].count("count") == 4
    assert guard.states == {"count": {"n": 1}, "watch": {"n": 1}}


async def reject(question):
    return Reply("reject")


async def full_disk(decision):
    raise OSError("full")


@pytest.mark.parametrize(
    ("verdict", "options"), [("deny", {}), ("ask", {"ask": reject}), (None, {"record": full_disk})]
)
def test_nothing_is_kept_of_a_call_that_does_not_run(verdict, options):
    guard = Guard([counter(), says("later", verdict)], **options)
    assert asyncio.run(guard.decide(call())).verdict == "deny"
    assert guard.states == {}


def test_parallel_calls_and_results_lose_no_update():
    async def approve(question):
        await asyncio.sleep(0)
        return Reply("approve")

    async def together():
        calls = [guard.decide(each) for each in [call(), call(held=True)] * 5]
        await asyncio.gather(*calls, *(result(guard) for _ in range(10)))

    # A hook that a spec observes can also be added at launch.
    guard = Guard([counter(observe=True), counter(), ASKS_IF_HELD], ask=approve)
    asyncio.run(together())
    assert guard.states == {"count": {"n": 20}}


def test_a_denial_that_arose_during_the_wait_denies():
    only_one = counter(then=lambda count, call: Answer("deny" if count else None, "One only."))
    decision, _, states = decide_with_a_call_between([only_one, ASKS_IF_HELD])
    assert (decision.verdict, decision.hook, states) == ("deny", "count", {"count": {"n": 1}})


def test_a_question_that_arose_during_the_wait_is_asked():
    def asks(count, call):
        return Answer("ask" if "held" in call.tool_input else None, f"Call {count + 1}?")

    decision, questions, states = decide_with_a_call_between([counter(then=asks)])
    assert questions == [["Call 1?"], ["Call 2?"]]
    assert (decision.verdict, states) == ("allow", {"count": {"n": 2}})


def test_a_question_that_names_the_time_is_asked_once():
    def asks(call):
        return Answer("ask" if "held" in call.tool_input else None, f"It is {call.at}.")

    decision, questions, _ = decide_with_a_call_between([Link("late", asks, keeps_state=True)])
    assert (decision.verdict, len(questions)) == ("allow", 1)


@pytest.mark.parametrize(("suffix", "verdict"), [("!", "allow"), ("{}", "deny")])
def test_the_approved_input_is_not_rewritten_again(suffix, verdict):
    def appends(count, call):
        text = call.tool_input.get("text", "") + suffix.format(count)
        return Answer(new_input=call.tool_input | {"text": text})

    decision, _, _ = decide_with_a_call_between([counter(then=appends), ASKS_IF_HELD])
    assert (decision.verdict, decision.call.tool_input["text"]) == (verdict, suffix.format(0))


def test_a_slow_hook_after_those_with_state_holds_up_no_call_and_no_record():
    recorded = []

    async def record(steps):
        recorded.extend(step.reaction.state for step in steps)

    async def slow(event):
        assert recorded == [{"n": 1}]
        await guard.decide(call())
        return Reaction()

    guard = Guard([counter(), Link("slow", reactors={"PostToolUse": slow})], record_event=record)
    assert [step.fault for step in asyncio.run(result(guard))] == ["", ""]
    assert guard.states == {"count": {"n": 2}}
