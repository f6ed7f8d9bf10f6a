"""Hooks whose work reaches past one decision, in whole runs."""

from tests.support.stack import wait_for
from tests.support.steps import in_turn, read, write


def test_counts_outlast_a_follow_up_and_a_cli_refusal_is_the_hooks(stack):
    hooks = [
        {"name": "secrets", "kind": "protected_paths"},
        {"name": "limits", "kind": "limits", "config": {"calls": 2}},
    ]
    first = [*in_turn(read(".env"), write("a")), {"say": "Done."}]
    steps = [*first, *in_turn(write("b"), write("c")), {"say": "Done again."}]
    run = stack.launch(steps, {}, hooks, files={".env": "TOKEN=hidden"})
    run.wait("succeeded")
    run.post("messages", text="Go on.")
    wait_for(lambda: len(run.denials()) == 2, "the second denial")
    run.wait("succeeded")

    denials = {denial["hook"]: denial for denial in run.denials()}
    assert denials[run.hook("secrets")]["source"] == "cli"
    assert denials[run.hook("limits")]["tool_input"]["file_path"].endswith("/c")
    assert "TOKEN=hidden" not in run.told()
