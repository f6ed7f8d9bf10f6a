import json

from tests.support.stack import accepted
from tests.support.steps import PLAIN_BASH, bash, files_in, in_turn, write

VALUE = "kept-in-a-state-7f3a91"
CODE = f"""
def hook(given, tool_use_id, context):
    state = context["state"]
    if given["hook_event_name"] == "PostToolUse":
        if given["tool_name"] == "Bash":
            state["printed"] = given["tool_response"]["stdout"]
            print("saw", state["printed"])
        return {{}}
    if given["hook_event_name"] == "PostToolUseFailure":
        print(given["error"])
        return {{}}
    if given["tool_name"] != "Write":
        return {{}}
    state["writes"] = state.get("writes", 0) + 1
    print(context["run"]["author"], "writes")
    if state["writes"] > 2:
        unmasked = state.get("printed", "")[::-1] == "{VALUE[::-1]}"
        reason = f"Write {{state['writes']}}, unmasked: {{unmasked}}"
        return {{"decision": "block", "reason": reason}}
    return {{}}
"""
RESULTS = ["PostToolUse", "PostToolUseFailure"]
HOOK = {"kind": "function", "config": {"code": CODE, "other_events": RESULTS}}


def test_a_state_lasts_through_a_follow_up_in_its_run_alone_and_is_masked_on_record(stack):
    accepted(stack.api.put("/secrets/IN_A_STATE", json={"value": VALUE}))
    steps = in_turn(write("one"), bash("cat key"))
    first = stack.launch(steps, PLAIN_BASH, [HOOK], files={"key": VALUE})
    first.wait("succeeded")
    name = first.hook("function")

    calls = in_turn(write("a"), write("b"), bash("echo red; exit 3"), write("c"))
    other = stack.launch(calls, PLAIN_BASH, [{"kind": "secret_guard"}, name])
    other.wait("succeeded")
    assert [denial["reason"] for denial in other.denials()] == ["Write 3, unmasked: False"]
    # A secret_guard makes the CLI report a failed command as a success.
    [failure] = [step for e in other.events("hook_input") for step in e["data"]["steps"]]
    assert failure["log"] == "Exit code 3\nred\n"

    new_version = {**HOOK, "name": name, "config": HOOK["config"] | {"code": f"{CODE}\n# Edited."}}
    accepted(stack.api.put(f"/hooks/{name}", json=new_version))
    first.rescript([*steps, {"say": "Done."}, *in_turn(write("two"), write("three"))])
    first.post("messages", text="Go on.", current_hooks=True)
    first.wait("succeeded")
    assert files_in(first.workspace) == {"key", "one", "two"}
    [denial] = first.denials()
    assert (denial["version"], denial["reason"]) == (2, "Write 3, unmasked: True")
    assert denial["steps"][-1]["log"] == "admin writes\n"
    assert denial["steps"][-1]["state_before"] == [
        'state["writes"] = 2',
        'state["printed"] = "[secret:IN_A_STATE]"',
    ]

    assert VALUE not in json.dumps([first.events(), first.transcript()])
    call = first.events("decision")[1]["data"]["id"]
    [after] = accepted(stack.api.get(f"/decisions/{call}")).json()["reactions"]
    assert after["log"] == "saw [secret:IN_A_STATE]\n"
    assert after["state_changes"] == ['state["printed"] = "[secret:IN_A_STATE]"']
