import pytest
from playwright.sync_api import expect

from tests.support.looks import assert_sound
from tests.support.steps import in_turn, read, write

pytestmark = pytest.mark.slow


def test_drafts_outlast_a_second_tab_a_folded_file_and_a_changed_line(page, stack):
    rows = "".join(f"row {n}\n" for n in range(1, 500))
    steps = [
        *in_turn([write("a.py", "x = 1\n"), write("rows.txt", rows)]),
        {"say": "Done."},
        *in_turn(read("a.py"), write("a.py", "x = 2\n")),
    ]
    run = stack.launch(steps)
    run.wait("succeeded")
    other = page.context.new_page()
    for tab in (other, page):
        tab.goto(f"/runs/{run.id}/changes")
    page.locator("#file-1 td[data-line='1']").click()
    page.keyboard.type("Name it <better>.")
    other.get_by_role("link", name="rows.txt").click()
    other.locator("td[data-line='3']").click()
    other.keyboard.type("Drop this row.")
    expect(page.locator("#other-comments textarea")).to_have_value("Drop this row.")
    page.locator("#file-2 summary").click()
    expect(page.locator("#file-2 textarea")).to_have_value("Drop this row.")

    run.post("messages", text="Make it two.")
    run.wait("succeeded")
    page.reload()
    expect(page.locator("#file-1")).to_contain_text("x = 2")
    expect(page.locator("#file-1 textarea")).to_have_count(0)
    expect(page.locator("#other-comments")).to_contain_text("x = 1")
    assert_sound(page)
    page.get_by_role("button", name="Send to the agent").click()
    page.wait_for_url(f"**/runs/{run.id}")
    assert run.events("user_message")[-1]["data"]["text"].split("\n\n")[1:] == [
        "My comment on a.py, line 1:\n    x = 1\nName it <better>.",
        "My comment on rows.txt, line 3:\n    row 3\nDrop this row.",
    ]
    expect(other.locator(".line-comment")).to_have_count(0)
