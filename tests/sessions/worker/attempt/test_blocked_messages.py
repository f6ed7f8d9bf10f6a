"""A message that a hook blocks reaches the model neither then nor later."""

import time

import pytest

from tests.support.agent import call

NO_HERONS = {
    "kind": "command",
    "config": {
        "event": "UserPromptSubmit",
        "command": "if grep -q heron; then echo No birds. >&2; exit 2; fi",
    },
}


@pytest.mark.parametrize("when", ["first", "mid-turn", "after an interrupt", "follow-up"])
def test_a_blocked_message_stops_the_run_and_is_not_sent_with_the_next(stack, when):
    live = when in ("mid-turn", "after an interrupt")
    run = stack.launch(
        [call("Glob", pattern="*")] if live else [],
        {"mode": "interactive"},
        [NO_HERONS],
        prompt="A heron." if when == "first" else None,
    )
    if live:
        run.questions()
        run.post("messages", text="A trout.")
        time.sleep(1)  # Nothing shows when the worker has passed a message to the CLI's queue.
        run.post("messages", text=" A heron.\n", interrupt=when == "after an interrupt")
        time.sleep(1)
    if when == "mid-turn":
        run.answer("approve")
    if when == "follow-up":
        run.wait("succeeded")
        run.post("messages", text="A heron.")
    assert "No birds." in run.wait("stopped", timeout=30)["error"]
    run.post("messages", text="A pike.")
    run.wait("succeeded", timeout=30)
    said = str(stack.model.requests[-1]["messages"])
    assert ("A pike." in said, "heron" in said) == (True, False)
