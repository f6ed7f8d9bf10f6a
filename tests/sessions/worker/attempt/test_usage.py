from tests.support.agent import call
from tests.support.stack import wait_for


def test_cost_shows_while_the_turn_is_still_going(stack):
    slow = {"say": "word " * 400, "pace": 1}
    run = stack.launch([call("Glob", pattern="*"), slow])
    wait_for(lambda: run.get()["cost_usd"], "a cost")
    assert run.get()["state"] == "running"
    stack.api.post(f"/runs/{run.id}/cancel")
    assert run.wait("cancelled")["cost_usd"] > 0
