import asyncio
from dataclasses import replace

import pytest

from hooks_registry.calls import PASS, deny
from hooks_registry.decisions import Reply
from hooks_registry.errors import Invalid
from hooks_registry.guard import Guard
from hooks_registry.links import Link, Outcome
from tests.support.chain import call, hook, says, sets

NO_WRITES = Link("gate", lambda call: deny("No writes.") if call.tool_name == "Write" else PASS)


async def verdicts(guard, *calls):
    return [(await guard.decide(one)).verdict for one in calls]


async def test_calls_that_ran_count_once_though_a_rewrite_has_them_judged_twice(tmp_path):
    guard = Guard([NO_WRITES, hook("limits", tmp_path, calls=2), sets("rewriter", x=1)])
    calls = [call("Read", n=1), call("Write"), call("Read", n=2), call("Read", n=3)]
    calls = [replace(one, tool_use_id=str(id)) for id, one in enumerate(calls)]
    assert await verdicts(guard, *calls) == ["allow", "deny", "allow", "deny"]


async def test_a_glob_gives_its_tools_one_limit(tmp_path):
    guard = Guard([hook("limits", tmp_path, per_tool={"mcp__db__*": 2, "bash": 1})])
    tools = ["mcp__db__a", "mcp__db__b", "mcp__db__c", "Bash", "Bash", "Read"]
    wanted = ["allow", "allow", "deny", "allow", "deny", "allow"]
    assert await verdicts(guard, *map(call, tools)) == wanted


async def test_a_repeat_is_the_same_call_with_no_other_between(tmp_path):
    guard = Guard([hook("limits", tmp_path, repeats=2)])
    same = [call("Bash", command="make", description=str(n)) for n in range(4)]
    assert await verdicts(guard, *same) == ["allow", "allow", "deny", "deny"]
    assert await verdicts(guard, call("Edit"), same[0]) == ["allow", "allow"]


async def test_denials_by_an_earlier_hook_stop_the_turn_and_the_next_turn_starts_afresh(tmp_path):
    guard = Guard([NO_WRITES, hook("limits", tmp_path, "loops", denials=2)])
    assert await verdicts(guard, call(), call("Read"), call()) == ["deny", "allow", "deny"]
    stop = await guard.decide(call())
    assert (stop.verdict, stop.hook, stop.end_turn) == ("stop", "loops", True)
    assert stop.reason.startswith("No writes. That makes 2 denials in a row.")
    assert await verdicts(guard, call("Read"), call("Read")) == ["deny", "deny"]
    guard.new_turn()
    assert await verdicts(guard, call(), call("Read")) == ["deny", "allow"]


async def test_an_observing_limit_is_on_record_and_stops_nothing(tmp_path):
    limits = replace(hook("limits", tmp_path, denials=1), observe=True)
    decision = await Guard([NO_WRITES, limits]).decide(call())
    assert (decision.verdict, decision.hook) == ("deny", "gate")
    assert decision.steps[-1].answer.verdict == "stop"


async def test_calls_that_wait_for_a_person_hold_their_place(tmp_path):
    async def approve(question):
        await asyncio.sleep(0.01)
        return Reply("approve")

    guard = Guard([hook("limits", tmp_path, calls=2), says("asker", "ask")], ask=approve)
    calls = [replace(call("Read", n=n), tool_use_id=str(n)) for n in range(3)]
    decisions = await asyncio.gather(*map(guard.decide, calls))
    assert [decision.verdict for decision in decisions] == ["allow", "allow", "deny"]


async def test_stored_decisions_rebuild_the_counts_and_a_calls_second_row_is_ignored(tmp_path):
    guard = Guard([hook("limits", tmp_path, calls=2, action="stop")])
    for _ in range(2):
        guard.remember(Outcome("Read", {}, "allow", tool_use_id="a"))
    rehearsed = [(await guard.evaluate_and_count(call("Bash", n=n))).verdict for n in range(2)]
    assert rehearsed == ["allow", "stop"]


def test_a_misspelt_tool_is_an_error(tmp_path):
    with pytest.raises(Invalid, match="Did you mean WebFetch"):
        hook("limits", tmp_path, per_tool={"WebFecth": 1})


async def test_a_reworded_description_hides_no_repeat_of_an_mcp_tools_command(tmp_path):
    guard = Guard([hook("limits", tmp_path, repeats=1)])
    calls = [call("mcp__box__run", command="ls", description=text) for text in ("List", "Look")]
    assert await verdicts(guard, *calls) == ["allow", "deny"]
