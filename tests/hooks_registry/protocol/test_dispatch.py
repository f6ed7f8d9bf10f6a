import json

import pytest

from hooks_registry.calls import Reaction
from hooks_registry.decisions import ChainDecision
from hooks_registry.guard import Guard
from hooks_registry.links import Link
from hooks_registry.protocol.dispatch import Dispatcher
from hooks_registry.protocol.wire import read_call
from hooks_registry.record.transcript import Transcript
from hooks_registry.secrecy.masking import Masker
from tests.support.chain import says


@pytest.fixture
def session(tmp_path):
    def make(*links):
        transcript = Transcript(tmp_path / "transcript.jsonl", Masker({"KEY": "open-sesame"}))
        dispatcher = Dispatcher(Guard(links), transcript, cwd="/", home="/")

        async def fire(event, **wire):
            return await dispatcher.callbacks()[event]({"hook_event_name": event, **wire}, None, {})

        dispatcher.fire = fire
        dispatcher.lines = lambda: list(map(json.loads, transcript.path.read_text().splitlines()))
        return dispatcher

    return make


def broken(wire):
    raise RuntimeError("open-sesame")


async def test_a_fault_is_recorded_and_later_hooks_still_run_in_order(session):
    def appending(letter):
        react = lambda wire: Reaction(new_output=wire["tool_response"] + letter)  # noqa: E731
        return Link(letter, reactors={"PostToolUse": react})

    dispatcher = session(
        appending("a"), Link("bad", reactors={"PostToolUse": broken}), appending("b")
    )
    await dispatcher.fire("PreToolUse", tool_name="Read", tool_input={})
    output = await dispatcher.fire(
        "PostToolUse", tool_name="Read", tool_input={}, tool_response="-"
    )
    assert output["hookSpecificOutput"]["updatedToolOutput"] == "-ab"
    _, note, result = dispatcher.lines()
    assert (note["what"], note["hook"], result["result"]) == ("fault", "bad", "-ab")
    assert "[secret:KEY]" in note["text"]


async def test_a_call_that_ran_without_a_decision_fails_the_session(session):
    dispatcher = session()
    output = await dispatcher.fire("PostToolUse", tool_name="Read", tool_input={})
    assert output == {"continue_": False}
    assert dispatcher.failure == "Read ran although the hooks had not allowed it."


async def test_a_faulty_stop_hook_blocks_three_times_then_fails_the_session(session):
    dispatcher = session(Link("tests", reactors={"Stop": broken}))
    outputs = [await dispatcher.fire("Stop") for _ in range(4)]
    assert [output.get("decision") for output in outputs] == ["block"] * 3 + [None]
    assert "tests failed" in dispatcher.failure


async def test_an_observing_hook_cannot_block_a_stop(session):
    block = {"Stop": lambda wire: Reaction(block="Not yet.")}
    dispatcher = session(Link("a", reactors=block, observe=True))
    assert await dispatcher.fire("Stop") == {}
    assert dispatcher.lines()[0]["text"] == "Not yet."


async def test_a_stop_lasts_through_a_message_in_mid_turn_but_not_into_the_next_turn(session):
    dispatcher = session(says("stopper", "stop"))
    await dispatcher.fire("UserPromptSubmit", prompt_id="first")
    await dispatcher.fire("PreToolUse", tool_name="Read", tool_input={})
    assert await dispatcher.fire("UserPromptSubmit", prompt_id="first") == {"continue_": False}
    assert await dispatcher.fire("UserPromptSubmit", prompt_id="second") == {}


@pytest.mark.parametrize("length", [10, 1_000_001])
async def test_hooks_get_no_copy_of_a_large_edited_file(session, length):
    seen = []
    dispatcher = session(
        Link("look", reactors={"PostToolUse": lambda wire: seen.append(wire) or Reaction()})
    )
    text = "x" * length
    result = {"newString": "y", "originalFile": text, "structuredPatch": [{"lines": [text]}]}
    await dispatcher.fire("PostToolUse", tool_name="Edit", tool_input={}, tool_response=result)
    emptied = {"originalFile": "[left out: 1,000,001 characters]", "structuredPatch": []}
    assert seen[0]["tool_response"] == (result if length == 10 else result | emptied)


@pytest.mark.parametrize(("ran", "denials"), [(True, 0), (False, 1)])
async def test_output_that_reads_like_a_refusal_is_one_only_if_the_call_failed(
    session, ran, denials
):
    dispatcher = session()
    call = {"tool_name": "Bash", "tool_input": {"command": "cat log"}, "tool_use_id": "one"}
    done = {**call, "tool_response": "Permission to use Bash has been denied."}
    await dispatcher.transcript.decision(
        ChainDecision(read_call(call), call["tool_input"], "allow")
    )
    if ran:
        await dispatcher.fire("PostToolUse", **done)
    await dispatcher.fire("PostToolBatch", tool_calls=[done])
    assert [line.get("source") for line in dispatcher.lines()].count("cli") == denials
