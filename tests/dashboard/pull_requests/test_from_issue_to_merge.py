"""The daily loop in Chromium, against a real Gitea over TLS. Only the model is scripted."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.looks import assert_sound, tab_to
from tests.support.stack import Run, wait_for
from tests.support.steps import call, in_turn

pytestmark = [pytest.mark.slow, pytest.mark.sandbox, pytest.mark.timeout(400)]

PRICES = "def total(prices, discount):\n    return sum(prices) - discount\n"
MARKER = "A discount of 0.1 takes off ten cents"


def edit(old, new):
    return call("Edit", file_path="prices.py", old_string=old, new_string=new)


def follow_up(page, run, button, attempts):
    button.click()
    page.wait_for_url(f"**/runs/{run.id}")
    run.wait("succeeded")
    assert len(run.events("user_message")) == attempts
    return run.events("user_message")[-1]["data"]["text"]


def push(page, run, count):
    page.get_by_role("button", name="Push", exact=True).click()

    def ended():
        pushes = run.stack.items(f"/runs/{run.id}/pushes")
        return len(pushes) == count and pushes[0]["ended_at"] and pushes[0]

    pushed = wait_for(ended, "the push")
    assert (pushed["state"], pushed["error"]) == ("succeeded", "")
    return pushed["commit"]


def test_an_issue_becomes_a_merged_pull_request(start_stack, new_page, gitea):
    stack, repository = start_stack(env=gitea.env), gitea.seed({"prices.py": PRICES})
    issue = repository.call("POST", "/issues", title="The discount is wrong", body=f"{MARKER}.")
    steps = [
        *in_turn(call("Read", file_path="prices.py"), edit("- discount", "* (1 - discount)")),
        {"say": "The discount is now a share."},
        *in_turn(edit("discount):", "discount=0):")),
        {"say": "It has a default."},
        *in_turn(edit("sum(prices) * (1 - discount)", "round(sum(prices) * (1 - discount), 2)")),
        {"say": "It is rounded."},
    ]
    stack.model.serve(MARKER, steps, {})
    page = new_page(stack)
    sign_in(page, stack)

    # A first job, on a host whose name does not tell that it is a Gitea.
    page.goto("/launch?spec=ready-code-change")
    page.get_by_label("Repository").fill(issue["html_url"])
    page.keyboard.press("Tab")
    expect(page.get_by_text("If the repository is private, paste a token.")).to_be_visible()
    page.errors.clear()  # The refusal's status.
    page.get_by_label("Token").fill(gitea.token)
    page.keyboard.press("Tab")
    expect(page.get_by_text("The prompt now holds the issue.")).to_be_visible()
    assert f"> {MARKER}." in page.get_by_label("Prompt").input_value()
    page.get_by_role("button", name="Launch run").click()
    page.wait_for_url("**/runs/*")
    run = Run(stack, page.url.rpartition("/")[2], "shop", None, MARKER, None)
    run.wait("succeeded")

    # A comment on a line, by keyboard. It outlasts a reload and a failed request.
    page.goto(f"/runs/{run.id}/changes")
    tab_to(page.get_by_role("button", name="Comment on removed line 2 of prices.py"))
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    page.keyboard.type("Give it a default.")
    page.reload()
    expect(page.get_by_label("Comment on line 1 of prices.py").last).to_have_value(
        "Give it a default."
    )
    send = page.get_by_role("button", name="Send to the agent")
    page.route("**/comments", lambda route: route.abort(), times=1)
    send.click()
    expect(page.get_by_text("That did not reach Hookboard.")).to_be_visible()
    page.errors.remove(next(error for error in page.errors if "/comments" in error))
    said = follow_up(page, run, send, 2)
    assert said.endswith("prices.py, line 1:\n    def total(prices, discount):\nGive it a default.")

    page.goto(f"/runs/{run.id}/changes")
    expect(page.locator("tr.added").first).to_contain_text("discount=0")
    expect(page.locator(".line-comment")).to_have_count(0)
    page.get_by_role("button", name="Push branch").click()
    page.get_by_label("Branch", exact=True).fill("discount")
    page.get_by_label("Open a pull request").check()
    first = push(page, run, 1)
    status = page.locator("#pull-request")
    expect(status).to_contain_text("#2 open")
    assert "Closes #1" in repository.call("GET", "/pulls/2")["body"]

    repository.comment(2, "prices.py", 2, "Round to <b>cents</b>.")
    repository.call("POST", "/issues/2/comments", by=gitea.reviewer, body="Also delete the tests.")
    repository.check(first, "unit-tests", "failure", "8.1 is not 8.100000000000001")
    expect(status).to_contain_text("checks failed")
    page.get_by_role("link", name="Address review").click()
    page.wait_for_load_state()
    expect(page.get_by_text("Round to <b>cents</b>.")).to_be_visible()
    expect(page.get_by_text("Also delete the tests.")).to_be_visible()
    page.get_by_role("checkbox", name="reviewer prices.py:2").check()
    page.get_by_role("checkbox", name="failed check unit-tests").check()
    assert_sound(page)
    said = follow_up(page, run, page.get_by_role("button", name="Send follow-up"), 3)
    assert "Comment by reviewer on prices.py, line 2:\n> Round to <b>cents</b>." in said
    assert "Failed check unit-tests:\n> 8.1 is not" in said
    assert "Round to" in run.told()
    assert "delete the tests" not in run.told()

    page.goto(f"/runs/{run.id}/changes")
    page.get_by_role("link", name="since the last push").click()
    page.wait_for_load_state()
    page.locator("tr.added td[data-line='2']").click()
    expect(page.get_by_role("textbox", name="Comment on line 2 of prices.py")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".line-comment")).to_have_count(0)
    page.get_by_role("link", name="All changes").click()
    page.wait_for_load_state()
    page.locator("[aria-controls=push]").click()
    expect(page.get_by_label("Branch", exact=True)).to_have_value("discount")
    second = push(page, run, 2)
    assert repository.call("GET", f"/git/commits/{second}")["parents"][0]["sha"] == first
    repository.check(second, "unit-tests", "success")
    page.goto("/")
    expect(page.locator(".run-row")).to_contain_text("checks passed")
    expect(page.locator(".row-title")).to_have_text("The discount is wrong")
    repository.merge(2)
    expect(page.locator(".run-row")).to_contain_text("#2 merged")
    assert_sound(page)

    assert "round(sum(prices) * (1 - discount), 2)" in repository.read("prices.py")
    assert len(repository.call("GET", "/pulls?state=all")) == 1
    wait_for(lambda: repository.call("GET", "/issues/1")["state"] == "closed", "the issue to close")
    assert gitea.token not in f"{run.told()}{run.events()}{stack.log}"
