"""A message that a hook blocks reaches the model neither then nor later."""

import time

import pytest
from claude_agent_sdk import HookMatcher

from tests.support.agent import call


async def no_herons(wire, tool_use_id, context):
    return {"decision": "block", "reason": "No birds."} if "heron" in wire["prompt"] else {}


def opener(run, built):
    built.options.hooks["UserPromptSubmit"].append(HookMatcher(hooks=[no_herons]))
    return built


@pytest.fixture(scope="module")
def guarded(start_module_stack):
    name = "tests.supervising.test_blocked_messages.opener"
    return start_module_stack(env={"HOOKBOARD_SESSION_OPENER": name})


@pytest.mark.parametrize("when", ["first", "mid-turn", "after an interrupt", "follow-up"])
def test_a_blocked_message_stops_the_run_and_is_not_sent_with_the_next(guarded, when):
    live = when in ("mid-turn", "after an interrupt")
    run = guarded.launch(
        [call("Glob", pattern="*")] if live else [],
        {"mode": "interactive"},
        prompt="A heron." if when == "first" else None,
    )
    if live:
        run.questions()
        run.post("messages", text="A trout.")
        time.sleep(1)  # Nothing shows when the worker has passed a message to the CLI's queue.
        run.post("messages", text=" A heron.\n")
        time.sleep(1)
    if when == "mid-turn":
        run.answer("approve")
    if when == "after an interrupt":
        run.post("interrupt")
    if when == "follow-up":
        run.wait("succeeded")
        run.post("messages", text="A heron.")
    assert "No birds." in run.wait("stopped", timeout=30)["error"]
    run.post("messages", text="A pike.")
    run.wait("succeeded", timeout=30)
    said = str(guarded.model.requests[-1]["messages"])
    assert ("A pike." in said, "heron" in said) == (True, False)
