import asyncio
import sys
import time

import pytest

from hooks_registry.calls import Answer
from hooks_registry.links import Link
from hooks_registry.protocol.wire import callback_judge
from tests.support.chain import call, decide, says, sets


def only_in(name, folder, verdict="deny"):
    return Link(name, lambda c: Answer(None if c.tool_input["path"] == folder else verdict))


def specific(**fields):
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}


def answering(output, **link):
    async def callback(wire, tool_use_id, context):
        return output

    return Link("theirs", callback_judge(callback), **link)


@pytest.mark.parametrize(
    ("verdicts", "otherwise", "verdict", "hook"),
    [
        ([None, None], "allow", "allow", None),
        ([None], "ask", "ask", None),
        ([None], "deny", "deny", None),
        (["allow"], "deny", "allow", "0"),
        (["allow", "deny"], "allow", "deny", "1"),
        (["allow", "ask"], "allow", "ask", "1"),
        (["ask", "allow"], "allow", "ask", "0"),
        (["ask", "deny"], "allow", "deny", "1"),
        (["deny", "allow"], "allow", "deny", "0"),
        (["ask", "stop"], "allow", "stop", "1"),
    ],
)
def test_precedence(verdicts, otherwise, verdict, hook):
    decision = decide([says(str(n), v) for n, v in enumerate(verdicts)], call(), otherwise)
    assert (decision.verdict, decision.hook) == (verdict, hook)


def test_a_denial_ends_the_chain():
    decision = decide([says("a", "deny", "No."), says("b")], call())
    assert [step.link.name for step in decision.steps] == ["a"]
    assert decision.reason == "No."


def test_an_earlier_gate_judges_the_rewritten_input():
    decision = decide([only_in("gate", "in"), sets("mover", path="out")], call(path="in"))
    assert (decision.verdict, decision.hook) == ("deny", "gate")
    assert (decision.first_input, decision.call.tool_input) == ({"path": "in"}, {"path": "out"})


def test_an_allow_for_the_first_input_does_not_carry_over_to_the_rewritten_one():
    links = [only_in("allower", "out", "allow"), sets("mover", path="out")]
    assert decide(links, call(path="in"), "deny").verdict == "deny"


def test_an_ask_stands_though_the_final_input_would_not_raise_it():
    decision = decide([only_in("asker", "in", "ask"), sets("mover", path="in")], call(path="out"))
    assert (decision.verdict, decision.hook) == ("ask", "asker")


def test_rewriters_that_disagree_deny_naming_both():
    decision = decide([sets("left", path="a"), sets("right", path="b")], call(path="x"))
    assert decision.verdict == "deny"
    assert "left and right" in decision.reason


def test_rewriters_of_different_fields_both_apply():
    decision = decide([sets("left", a=1), sets("right", b=2)], call())
    assert (decision.verdict, decision.call.tool_input) == ("allow", {"a": 1, "b": 2})


def test_a_rewrite_between_true_and_one_is_a_rewrite():
    gate = Link("gate", lambda c: Answer("deny" if c.tool_input["x"] is True else None))
    assert decide([gate, sets("mover", x=True)], call(x=1)).verdict == "deny"


def test_a_counter_is_told_when_it_sees_a_call_again():
    seen = []
    counter = Link("counter", lambda c: seen.append(c.again) or Answer())
    decide([counter, sets("mover", a=1)], call())
    assert seen == [False, True]


def test_a_hook_added_at_launch_only_tightens():
    assert decide([says("a", "allow", tighten_only=True)], call(), "deny").verdict == "deny"
    assert decide([sets("a", {"tighten_only": True}, x=1)], call()).verdict == "deny"
    assert decide([says("a", "ask", tighten_only=True)], call()).verdict == "ask"


@pytest.mark.parametrize(
    "output",
    [
        None,
        "Deny",
        ["deny"],
        {"async_": True},
        {"permissionDecision": "deny"},
        {"continue_": "no"},
        {"decision": "deny"},
        specific(permissionDecision="Deny"),
        specific(permissionDecision="defer"),
        specific(updatedInput="text"),
        specific(updatedInput={"x": object()}),
        specific(updatedInput={"x": float("nan")}),
        {"hookSpecificOutput": {"hookEventName": "PostToolUse"}},
    ],
)
def test_a_malformed_answer_denies(output):
    decision = decide([answering(output)], call())
    assert (decision.verdict, decision.hook) == ("deny", "theirs")
    assert "malformed" in decision.reason


@pytest.mark.parametrize(
    ("output", "verdict", "end_turn"),
    [
        ({}, "allow", False),
        ({"decision": "block", "reason": "No."}, "deny", False),
        (specific(permissionDecision="ask"), "ask", False),
        ({"continue_": False}, "allow", True),
        ({"continue": False, **specific(permissionDecision="deny")}, "stop", True),
    ],
)
def test_sdk_answers(output, verdict, end_turn):
    decision = decide([answering(output)], call())
    assert (decision.verdict, decision.end_turn) == (verdict, end_turn)


async def raises(call):
    raise KeyError("boom")


async def exits(call):
    sys.exit(0)


async def cancels_itself(call):
    raise asyncio.CancelledError


async def hangs(call):
    await asyncio.Event().wait()


async def allows_when_cancelled(call):
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        return Answer("allow")


def blocks(call):
    time.sleep(0.1)
    return Answer("allow")


@pytest.mark.parametrize(
    ("judge", "fault"),
    [
        (raises, "KeyError: 'boom'"),
        (exits, "SystemExit"),
        (cancels_itself, "was cancelled"),
        (hangs, "no answer within"),
        (allows_when_cancelled, "no answer within"),
        (blocks, "no answer within"),
    ],
)
def test_a_fault_denies_unless_the_hook_only_observes(judge, fault):
    timeout = 0.05 if "within" in fault else 60
    decision = decide([Link("broken", judge, timeout=timeout)], call())
    assert (decision.verdict, decision.hook) == ("deny", "broken")
    assert fault in decision.reason

    observed = decide([Link("broken", judge, timeout=timeout, observe=True)], call())
    assert observed.verdict == "allow"
    assert observed.steps[0].answer.fault


def test_a_callback_that_edits_its_input_in_place_changes_nothing():
    async def meddle(wire, tool_use_id, context):
        wire["tool_input"]["nested"]["path"] = "out"
        return {}

    decision = decide([Link("meddler", callback_judge(meddle))], call(nested={"path": "in"}))
    assert decision.call.tool_input == {"nested": {"path": "in"}}


@pytest.mark.parametrize(
    ("matcher", "tool", "verdict"),
    [
        ("Write|Edit", "Edit", "deny"),
        ("Edit", "NotebookEdit", "allow"),
        ("mcp__.*", "mcp__db__drop", "deny"),
        ("Task", "Agent", "deny"),
        ("*", "Read", "deny"),
    ],
)
def test_a_matcher_selects_tools_as_the_sdk_does(matcher, tool, verdict):
    async def refuse(wire, tool_use_id, context):
        return specific(permissionDecision="deny")

    assert decide([Link("a", callback_judge(refuse, matcher))], call(tool)).verdict == verdict
