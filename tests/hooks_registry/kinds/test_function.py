import asyncio
import json
import random
import textwrap
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from hooks_registry.calls import Call, HookEvent, RunFacts
from hooks_registry.errors import Invalid
from hooks_registry.guard import Guard
from hooks_registry.kind import Surroundings
from hooks_registry.links import HookFault
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from tests.support.chain import call, hook
from tests.support.functions import DENY, function, function_link, printed, said


@pytest.mark.parametrize("prefix", ["", "async "])
async def test_it_gets_the_sdks_arguments_and_gives_the_sdks_answers(prefix):
    code = prefix + function(
        """
        given = input_data["tool_input"]
        specific = {"permissionDecision": given["say"], "permissionDecisionReason": tool_use_id}
        return {"hookSpecificOutput": {**specific, "updatedInput": {**given, "n": 1}}}
        """
    )
    link = hook("function", "/work", code=code)
    for verdict in ("allow", "ask", "deny"):
        answer = await link.consult(Call("Write", {"say": verdict}, "/work", tool_use_id="t1"))
        assert (answer.verdict, answer.reason, answer.fault) == (verdict, "t1", False)
        assert answer.new_input == {"say": verdict, "n": 1}


async def test_the_matcher_and_the_events_choose_when_it_is_called():
    events = ["PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop"]
    body = 'return {"decision": "block", "reason": input_data["hook_event_name"]}'
    link = function_link(body, other_events=events, matcher="bash edit")

    async def blocked(event, **wire):
        return (await link.react(HookEvent({"hook_event_name": event, **wire}, call()))).block

    assert (await link.consult(call("Edit"))).verdict == "deny"
    assert (await link.consult(call("Read"))).verdict is None
    assert [await blocked(event, tool_name="Bash") for event in events] == events
    assert await blocked("PostToolUseFailure", tool_name="Read") is None
    assert function_link(body, event="Stop").judge is None


async def test_the_context_says_what_a_line_would_run_and_touch(tmp_path):
    (tmp_path / "link").symlink_to("real")
    line = 'cat link | sudo tee "$X" > out; eval "$Y"'
    given = Call("Bash", {"command": line}, str(tmp_path), "plan", run_facts=RunFacts("ana", "web"))
    context = json.loads(await printed("import json; print(json.dumps(context))", given))
    assert context["run"] == {"author": "ana", "spec": "web", "mode": "plan"}
    assert context["commands"][0] == {"program": "cat", "arguments": ["link"]}
    assert {"program": "tee", "arguments": ["…"]} in context["commands"]
    assert context["commands"][-1]["unreadable"]
    assert context["paths"] == {"reads": [f"{tmp_path}/real"], "writes": [f"{tmp_path}/out"]}
    assert await printed('print(context.get("commands"))') == "[]\n"


async def test_only_the_state_lasts_and_each_run_has_its_own():
    code = "CALLS = []\n" + function(
        f"""
        CALLS.append(1)
        state = context["state"]
        state["n"] = state.get("n", 0) + 1
        print(len(CALLS), state["n"])
        return {DENY} if input_data["tool_name"] == "Edit" else {{}}
        """
    )
    link = hook("function", "/work", code=code)
    one, other = Guard([link]), Guard([link])
    calls = [(one, "Write"), (one, "Edit"), (one, "Write"), (other, "Write")]
    decisions = [await guard.decide(call(tool)) for guard, tool in calls]
    assert [d.steps[0].answer.log for d in decisions] == ["1 1\n", "1 2\n", "1 2\n", "1 1\n"]


async def test_the_clock_and_chance_repeat_for_a_call():
    body = """
        import datetime, random, time
        time.sleep(3600)
        print(datetime.datetime.now(), time.time(), random.random())
        """
    at = datetime(2026, 3, 14, 9, 26, tzinfo=UTC)
    one, other = (replace(call(), at=at, tool_use_id=name) for name in "ab")
    chance = random.Random(one.seed).random()
    assert await printed(body, one) == f"2026-03-14 09:26:00 {at.timestamp()} {chance}\n"
    assert await printed(body, other) != await printed(body, one)


async def test_secrets_are_masked_before_anything_is_cut():
    code = function('key = input_data["tool_input"]["key"]\nprint("." * 7990 + key * 9)\n{}[key]')
    definition = HookDefinition(name="h", kind="function", config={"code": code})
    link = ChainedHook(definition=definition).link(Surroundings("/", {"KEY": "hunter2-0123456789"}))
    answer = await link.consult(call(key="hunter2-0123456789"))
    assert "line 4 (KeyError" in answer.reason
    assert answer.log.endswith("… (cut)")
    assert "hunter2" not in answer.reason + answer.log


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("x = 1\nreturn x / 0", "failed on line 3 (ZeroDivisionError"),
        ("return hook(1, 2, 3)", "failed on line 2 (RecursionError"),
        ("x = 'a' * 10**9", "needed more than 64 MiB of memory on line 2"),
        ("pass", "malformed answer (None where a dict belongs)"),
        ("return {'a': {1}}", "malformed answer (Object of type set"),
        ("return {'permissionDecision': 'deny'}", "malformed answer (permissionDecision"),
        ("return {'reason': 'a' * 2**20}", "an answer of more than 1 MiB"),
        ("context['state']['a'] = {1}; return {}", "a state that is not JSON"),
        ("context['state'] = []; return {}", "a state that is not a dict"),
        ("context['state']['a'] = 'a' * 2**16; return {}", "a state of more than 64 KiB"),
    ],
)
async def test_a_fault_denies_and_says_why(body, why):
    answer = await said(body)
    assert (answer.verdict, answer.fault, answer.state) == ("deny", True, None)
    assert why in answer.reason


async def test_a_fault_at_another_event_keeps_what_was_printed():
    link = function_link("print('so far')\nreturn input_data['prompt']", event="Stop")
    with pytest.raises(HookFault, match="line 3") as raised:
        await link.react(HookEvent({"hook_event_name": "Stop"}, call()))
    assert raised.value.log == "so far\n"


async def test_a_hook_that_loops_holds_neither_the_event_loop_nor_another_run():
    looping = function_link("n = 0\nwhile True:\n    for _ in 'ab':\n        n += 1")
    # More calls than there are interpreters.
    stuck = [asyncio.ensure_future(looping.consult(call())) for _ in range(100)]
    assert not (await said("return {}")).fault
    assert not any(one.done() for one in stuck)
    for one in stuck[1:]:
        one.cancel()
    reason = (await stuck[0]).reason
    assert "ran for more than 1 s on line" in reason
    assert "line 3, so" in reason


def test_code_that_cannot_run_is_refused_and_denies_if_it_was_stored():
    body = {"name": "h", "kind": "function", "config": {"code": "import json\ndef hook(:"}}
    with pytest.raises(Invalid, match=r"config\.code: Line 2: SyntaxError"):
        HookDefinition.parse(body)
    link = ChainedHook(definition=body).link(Surroundings("/"))
    assert "Line 2" in asyncio.run(link.consult(call())).reason
    with pytest.raises(Invalid, match="at most 50000"):
        function_link("return {}" + "\n#" * 25_000)


def test_code_is_stored_the_same_however_it_was_pasted():
    clean = function("return {}")
    for pasted in ("\ufeff" + clean.replace("\n", "\r\n"), textwrap.indent(clean, "  ")):
        config = {"code": pasted, "function": " hook() ", "matcher": "Write"}
        stored = HookDefinition(name="h", kind="function", config=config)
        assert stored.config["code"] == clean
        assert stored.typed_config().summary() == "Calls hook() before each Write call."
        assert not stored.runs_code
