import pytest
from playwright.sync_api import expect

from tests.support.agent import call

pytestmark = pytest.mark.slow

ASKS = {
    "name": "careful",
    "kind": "rule",
    "config": {"tools": ["Write"], "action": "ask", "reason": "Look first."},
}
COLOURS = [{"label": name, "description": f"Like a {name} door"} for name in ("red", "blue")]
QUESTION = {"question": "Which?", "header": "Colour", "multiSelect": True, "options": COLOURS}


def write(name, content):
    return call("Write", file_path=f"{{workspace}}/{name}", content=content)


def test_a_run_is_supervised_from_a_phone(stack, page):
    steps = [
        call("AskUserQuestion", questions=[QUESTION]),
        call("mcp__hookboard__present_plan", plan="# Paint\n\nWrite **two** files."),
        write("a.txt", "one\r\ntwo\r\n"),
        write("b.txt", "one\r\ntwo\r\n"),
        write("c.txt", "three"),
    ]
    run = stack.launch(steps, {"mode": "plan"}, [ASKS])
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"/runs/{run.id}")
    card = page.locator(".approval.pending")

    def press(name):
        card.get_by_role("button", name=name, exact=True).click()

    card.get_by_label("blue").check()
    card.get_by_label("In your own words").fill("teal")
    page.wait_for_function("() => document.title.startsWith('(')")
    press("Send answer")
    card.get_by_role("heading", name="Paint").wait_for()
    press("Run the plan")

    card.get_by_text("a.txt").first.wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert list(run.workspace.iterdir()) == []
    press("Approve")

    card.get_by_text("b.txt").first.wait_for()
    card.get_by_text("Edit the input").click()
    card.get_by_label("content", exact=True).fill("one\n2\n")
    press("Approve edited input")

    card.get_by_text("c.txt").first.wait_for()
    card.get_by_label("Note for the agent").fill("Half a thought")
    page.locator("#message").fill("One more thing.")
    page.get_by_role("button", name="Interactive").click()
    page.get_by_text("switched to interactive mode").wait_for()
    card.get_by_label("Note for the agent").focus()
    run.answer("reject")
    lost = page.locator(".approval.rejected")
    expect(lost).to_contain_text("Rejected by admin")
    expect(lost.get_by_label("Note for the agent")).to_have_value("Half a thought")
    run.wait("succeeded")
    assert {path.name: path.read_bytes() for path in run.workspace.iterdir()} == {
        "a.txt": b"one\r\ntwo\r\n",
        "b.txt": b"one\r\n2\r\n",
    }
    assert "blue, teal" in run.results()[0]

    page.get_by_role("button", name="Send follow-up").click()
    page.get_by_text("Attempt 2, with the frozen spec and hooks").wait_for()
    run.wait("succeeded")
    assert "One more thing." in run.told()
    expect(page.locator("#message")).to_have_value("")


def test_a_phone_finds_a_question_and_interrupts_it_with_a_message(stack, page):
    run = stack.launch([{"say": "Line\n\n" * 60, **write("a.txt", "one")}], hooks=[ASKS])
    run.questions()
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"/runs/{run.id}")
    expect(page.locator(".approval.pending")).to_be_visible()
    page.evaluate("scrollTo(0, 0)")
    button = page.get_by_role("link", name="1 question needs you")
    expect(button).to_be_in_viewport()
    button.click()
    expect(page.get_by_role("heading", name="Approve Write?")).to_be_in_viewport()
    expect(button).to_be_hidden()

    page.locator("#message").fill("Leave that file.")
    page.get_by_role("button", name="Interrupt and send").click()
    run.wait("succeeded")
    expect(page.locator(".approval.withdrawn")).to_contain_text("Withdrawn")
    assert ("Leave that file." in run.told(), list(run.workspace.iterdir())) == (True, [])


def test_a_card_expires_before_ones_eyes(stack, page):
    run = stack.launch([write("a.txt", "one")], {"limits": {"approval_minutes": 0.05}}, [ASKS])
    page.goto(f"/runs/{run.id}")
    expect(page.locator(".approval.expired")).to_contain_text("Expired", timeout=60_000)
    expect(page.get_by_role("button", name="Approve", exact=True)).to_have_count(0)
