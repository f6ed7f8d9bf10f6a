"""From the search box to a card, and on through the run's other hits."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def read(name):
    return {"tool": "Read", "input": {"file_path": f"{{workspace}}/{name}"}}


def test_finding_opens_folded_cards_and_loads_hidden_ones(page, stack):
    steps = [{"calls": [read("b.txt")]}, {"calls": [read("a.txt")] * 70}, {"say": "Saw a bittern."}]
    run = stack.launch(steps, {}, files={"a.txt": "a", "b.txt": "one bittern"})
    run.wait("succeeded")

    page.goto("/overview?scripted=true")
    page.keyboard.type("/bittern\n")
    expect(page.locator("mark")).to_have_count(2)
    page.get_by_role("link", name="Saw a bittern").click()
    expect(page.locator("#find output")).to_have_text("2 of 2")
    expect(page.get_by_text("b.txt")).to_have_count(0)

    page.get_by_role("button", name="Next match").click()
    expect(page.locator("[data-found] .output")).to_contain_text("one bittern")
    expect(page.locator("[data-found] .output")).to_be_in_viewport()
    assert page.evaluate("[...CSS.highlights.get('found')].map(String)") == ["bittern"]
    page.get_by_label("Find in this run").fill("no such bird")
    expect(page.locator("#find output")).to_have_text("No match")
