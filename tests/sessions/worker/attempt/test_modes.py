import sys

from hooks_registry.calls import Call
from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.facts.tools import NETWORK_ACCESS
from hooks_registry.guard import Guard
from tests.support import web
from tests.support.agent import MCP_SERVER, bash, call, subagent, write


def present(plan):
    return call("mcp__hookboard__present_plan", plan=plan)


def files(run):
    return sorted(path.name for path in run.workspace.iterdir())


def test_plan_mode_changes_nothing_until_the_plan_is_approved(stack):
    changes = [write("a"), bash("touch b"), call("mcp__notes__save", name="c")]
    looks = [call("mcp__notes__surroundings"), write("PLAN.md")]
    steps = [
        *changes,
        subagent("helper", changes),
        *looks,
        present("One"),
        present("Two"),
        write("z"),
    ]
    server = {"command": sys.executable, "args": [MCP_SERVER, "{workspace}"]}
    spec = {
        "mode": "plan",
        "tools": ["Write", "Bash"],
        "sandbox": {"enabled": False},
        "plan_files": ["PLAN.md"],
        "subagents": {"helper": {}},
        "mcp_servers": {"notes": {**server, "read_only_tools": ["surroundings"]}},
    }
    run = stack.launch(steps, spec)
    assert run.answer("reject", note="Add tests.")["kind"] == "plan"
    assert run.questions()[0]["tool_input"] == {"plan": "Two"}
    assert (files(run), run.get()["mode"]) == (["PLAN.md"], "plan")
    assert [(d["hook"], d["agent_type"]) for d in run.denials() if d["source"] == "hook"] == [
        *[("plan", None)] * 3,
        *[("plan", "helper")] * 3,
    ]
    assert "Plan mode is on" in run.told()
    assert "Plan mode has ended" not in run.told()
    run.answer("approve")
    assert run.wait("succeeded")["mode"] == "guided"
    assert files(run) == ["PLAN.md", "z"]
    assert "Add tests." in run.told()
    assert "Plan mode has ended" in run.told()


def test_a_switch_of_mode_holds_from_the_next_call_and_for_one_that_waits(stack):
    run = stack.launch(
        [write("a"), present("Plan"), write("b"), write("c")], {"mode": "interactive"}
    )
    assert run.questions()[0]["asks"][0]["hook"] == "step"
    run.switch("plan")
    run.answer("approve")
    run.answer("approve", mode="interactive")
    run.questions()
    run.switch("guided")
    run.answer("approve")
    run.wait("succeeded")
    assert files(run) == ["b", "c"]
    assert "Plan mode is on" in run.told()
    assert [event["data"]["mode"] for event in run.events("mode")] == [
        "plan",
        "interactive",
        "guided",
    ]


def test_an_autonomous_run_keeps_its_mode(stack):
    run = stack.launch([], {"mode": "autonomous"})
    assert stack.api.put(f"/runs/{run.id}/mode", json={"mode": "guided"}).status_code == 409
    assert stack.api.put(f"/runs/{run.id}/mode", json={"mode": "autonomous"}).status_code == 422


def test_approving_a_plan_leaves_an_interactive_run_interactive(stack):
    run = stack.launch([present("Plan"), write("a")], {"mode": "interactive"})
    card = f"{stack.url}/approvals/{run.questions()[0]['id']}/card"
    cookies = web.get(stack.sign_in_link()).cookies
    assert 'value="interactive" checked' in web.get(card, cookies=cookies).text
    run.answer("approve")
    assert run.answer("reject")["tool_name"] == "Write"
    assert (run.wait("succeeded")["mode"], files(run)) == ("interactive", [])


async def test_a_host_is_denied_though_approved_once_plan_mode_has_begun():
    async def switch_then_approve(question):
        guard.mode = "plan"
        return Reply("approve")

    guard = Guard([], ask=switch_then_approve)
    request = Call(NETWORK_ACCESS, {"host": "unlisted.test"}, "/", "guided")
    decision = await guard.resolve_approval(
        ChainDecision(request, request.tool_input, "ask", source="sandbox")
    )
    assert (decision.verdict, "plan mode" in decision.reason) == ("deny", True)
