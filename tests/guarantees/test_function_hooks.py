"""A function hook in a real run, and the same hook exported and judged with no server."""

import json

from sessions.configuration.files.check import check_calls
from tests.support.stack import accepted
from tests.support.steps import PLAIN_BASH, bash, files_in, in_turn, write

CODE = """\
def hook(input_data, tool_use_id, context):
    event, seen = input_data["hook_event_name"], context["state"].setdefault("seen", [])
    seen.append(" ".join([event, *(one["program"] for one in context["commands"])]))
    print(len(seen), "in", context["run"]["spec"], context["run"]["mode"])
    if event == "Stop" and not input_data["stop_hook_active"]:
        return {"decision": "block", "reason": ", ".join(seen)}
    return {}
"""
OTHERS = ["PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop"]
EVERY_EVENT = {"name": "all", "kind": "function", "config": {"code": CODE, "other_events": OTHERS}}
BROKEN = {
    "name": "broken",
    "kind": "function",
    "observe": True,
    "config": {"matcher": "Write", "code": "def hook(a, b, c):\n    return 1 / 0"},
}


def test_it_hears_five_events_may_only_observe_and_is_the_same_once_exported(stack, tmp_path):
    steps = [*in_turn(bash("true"), bash("ls missing")), {"say": "Done."}, *in_turn(write("after"))]
    run = stack.launch(steps, PLAIN_BASH, hooks=[EVERY_EVENT, BROKEN])
    run.wait("succeeded")
    heard = "UserPromptSubmit, PreToolUse true, PostToolUse true, PreToolUse ls, "
    assert f"{heard}PostToolUseFailure ls, Stop" in str(run.events())
    assert files_in(run.workspace) == {"after"}
    assert "failed on line 2 (ZeroDivisionError" in str(run.events("decision")[-1])

    file = tmp_path / "hooks.yaml"
    file.write_text(accepted(stack.api.get("/export", params={"spec": run.spec})).text)
    assert "code: |\n" in file.read_text()
    line = json.dumps({"tool_name": "Bash", "tool_input": {"command": "true"}})
    logs = [one["logs"] for one in check_calls(file, run.spec, tmp_path, [line, line])]
    assert logs == [{run.hook("all"): f"{number} in {run.spec} guided\n"} for number in (1, 2)]
