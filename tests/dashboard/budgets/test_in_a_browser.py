"""An admin sets a budget, and two real runs use it up between them."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.agent import call
from tests.support.browser import sign_in
from tests.support.stack import accepted, wait_for

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def test_one_run_uses_up_the_budget_and_the_other_stops_too(start_stack, new_page):
    stack = start_stack()
    accepted(stack.api.post("/people", json={"username": "operator", "role": "operator"}))
    writes = [call("Write", file_path=name, content="a") for name in "ab"]
    asking = stack.launch(writes, {"mode": "interactive", "tools": ["Write"]})
    one_reply = wait_for(lambda: asking.get()["cost_usd"], "the first reply's cost")

    page = new_page(stack)
    sign_in(page, stack)
    page.goto("/settings/people")
    page.get_by_role("link", name="Budgets").click()
    page.get_by_label("Daily budget per person").fill(f"${one_reply * 3:f}")
    far_from_midnight = "UTC" if 2 <= datetime.now(UTC).hour < 22 else "Asia/Tokyo"
    page.get_by_label("A day begins").fill(far_from_midnight)
    page.get_by_role("button", name="Save default").click()
    expect(page.get_by_text("Saved the default budget.")).to_be_visible()

    spending = stack.launch([call("Glob", pattern="*")] * 20)
    assert "daily budget of admin is used up" in spending.wait("stopped")["error"]
    asking.answer("approve")
    assert "daily budget of admin is used up" in asking.wait("stopped")["error"]
    assert not (asking.workspace / "b").exists()
    page.reload()
    expect(page.get_by_role("row", name="admin")).to_contain_text("used up")
    page.goto("/launch")
    expect(page.get_by_text(f"It starts again at 00:00 {far_from_midnight}")).to_be_visible()

    page.goto("/overview")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    cost = sum(run.get()["cost_usd"] for run in (asking, spending))
    assert f'"admin","{round(cost, 6)}"' in download.value.path().read_text()
    page.get_by_role("table").get_by_role("link", name="admin").click()
    expect(page.get_by_label("Author")).to_have_value("admin")
    expect(page.locator(".run-row")).to_have_count(2)
    scraped = stack.api.get(f"{stack.url}/metrics").text
    assert f'hookboard_runs_ended_total{{spec="{asking.spec}",state="stopped"}} 1.0' in scraped
    assert f'hookboard_queue_wait_seconds_count{{spec="{asking.spec}"}} 1.0' in scraped
