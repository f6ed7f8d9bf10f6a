"""From an empty editor to a function hook that denies in a run."""

import pytest
from playwright.sync_api import expect

from tests.support.steps import in_turn, write

pytestmark = pytest.mark.slow

# The editor supplies the indents.
TYPED = """\
def one_write(input_data, tool_use_id, context):
context["state"]["writes"] = context["state"].get("writes", 0) + 1
print("write", context["state"]["writes"])
if context["state"]["writes"] > 1:
return {"decision": "block", "reason": "One write is enough."}
"""


def press(page, name):
    expect(page.locator("#bench [data-result]")).not_to_have_attribute("aria-busy", "true")
    page.get_by_role("button", name=name, exact=True).click()


def test_an_empty_editor_ends_as_a_hook_that_denies_in_a_run(stack, page):
    run = stack.launch(in_turn(write("first.md"), write("second.md")))
    prompt = run.wait("succeeded")["prompt"]
    for name in ("first.md", "second.md"):
        (run.workspace / name).unlink()
    page.goto("/hooks/-/new")
    page.get_by_role("link", name="Python function").click()
    code, bench = page.locator(".cm-content"), page.locator("#bench")
    verdict, marked = page.locator("[data-verdict]"), page.locator(".cm-lintRange-error")

    code.fill("import json\nimport requests\ndef hook(a, b, c): pass")
    expect(marked).to_have_text(["import requests"])
    code.press("Control+a")
    page.keyboard.insert_text("import json\ndef hook(a, b, c) pass")
    expect(page.locator("[data-code-problems]")).to_contain_text("Line 2: SyntaxError")
    code.press("Control+a")
    for line in TYPED.splitlines():
        page.keyboard.insert_text(line)
        page.keyboard.press("Enter")
    page.keyboard.press("Backspace")
    page.keyboard.insert_text("return {}")
    expect(marked).to_have_count(0)
    keyword = code.get_by_text("def", exact=True)
    expect(keyword).not_to_have_css("color", code.evaluate("e => getComputedStyle(e).color"))

    bench.get_by_label("Tool", exact=True).select_option("Write")
    bench.get_by_label("File", exact=True).fill("a.md")
    expect(verdict).to_contain_text("Passed.")
    expect(bench.locator(".printed")).to_contain_text("write 1")
    press(page, "Add a next step")
    expect(verdict).to_contain_text("One write is enough.")
    expect(bench.locator(".bench-state")).to_contain_text(['"writes": 1'] * 2)
    press(page, "Keep as example")
    expect(bench.locator(".examples .holds")).to_have_count(1)
    page.get_by_label("Name", exact=True).fill("one-write")
    press(page, "Create hook")
    page.get_by_label("Spec to add it to").select_option(run.spec)
    press(page, "Add to spec")
    expect(page.get_by_text(f"one-write guards {run.spec}")).to_be_visible()

    run.id = stack.api.post("/runs", json={"spec": run.spec, "prompt": prompt}).json()["id"]
    run.wait("succeeded")
    assert [file.name for file in run.workspace.glob("*.md")] == ["first.md"]
    page.goto(f"/runs/{run.id}")
    expect(page.locator(".call", has_text="second.md")).to_contain_text("One write is enough.")


def test_a_starting_point_brings_its_examples_and_an_edit_shows_as_a_diff(stack, page):
    page.goto("/hooks/-/new/function")
    page.get_by_role("link", name="Tests must pass before finishing").click()
    expect(page.locator("[data-verdict]")).to_contain_text("not passed since app.py changed")
    expect(page.locator(".examples .holds")).to_have_count(6)
    press(page, "Create hook")
    expect(page.get_by_text("Created tests-before-finishing.")).to_be_visible()
    assert len(stack.api.get("/hooks/tests-before-finishing").json()["examples"]) == 6

    page.locator(".cm-content").press("Control+Home")
    page.keyboard.insert_text("# For the shop.\n")
    press(page, "Save")
    expect(page.get_by_text("Saved version 2.")).to_be_visible()
    page.goto("/hooks/tests-before-finishing/versions/2")
    expect(page.locator(".version-diff ins")).to_contain_text(["# For the shop."])
