import pytest
from playwright.sync_api import expect

from tests.support.changed import PNG
from tests.support.looks import assert_sound
from tests.support.steps import call, in_turn

pytestmark = pytest.mark.slow

BEFORE = '''"""Prices."""

import math


def total(prices, discount=0):
    # Rounded to cents.
    return round(sum(prices) - discount, 2)
'''
REPORT = "# Findings\n\nThe discount was a **share**.\n\n| Case | Total |\n| - | - |\n| 10% | 9 |\n"
PAGE = "<script>console.error('ran')</script>\n"


def write(path, content):
    return call("Write", file_path=path, content=content)


@pytest.fixture
def reviewed(stack, git_server):
    ignore = {".gitignore": "out/\n"}
    repository = git_server.seed({"shop/prices.py": BEFORE} | ignore)
    stack.api.put("/secrets/REVIEW_TOKEN", json={"value": git_server.token})
    edit = {"old_string": "- discount", "new_string": "* (1 - discount)"}
    steps = in_turn(
        call("Read", file_path="shop/prices.py"),
        call("Edit", file_path="shop/prices.py", **edit),
        write("out/report.md", REPORT),
        write("web/page.html", PAGE),
        write("web/rows.txt", "".join(f"row {n}\n" for n in range(500))),
    )
    workspace = {"source": "git", "url": repository.url, "credential": "REVIEW_TOKEN"}
    run = stack.launch(steps, {"workspace": workspace}, prompt="Fix it.")
    run.wait("succeeded")
    return run, repository


def test_a_person_reviews_the_diff_pushes_it_and_reads_the_report(page, reviewed):
    run, repository = reviewed
    page.goto(f"/runs/{run.id}")
    page.get_by_role("link", name="Changes 3").click()
    expect(page.locator("#file-2 tr.added")).to_contain_text("* (1 - discount)")
    expect(page.get_by_text("row 499")).to_have_count(0)
    page.get_by_role("link", name="web/rows.txt").click()
    expect(page.get_by_text("row 499")).to_be_attached()
    page.locator("#file-4 summary").click()

    page.get_by_role("button", name="Push branch").click()
    page.get_by_label("Branch", exact=True).fill("no..good")
    page.get_by_label("Commit message").fill("Take the discount as a share")
    page.get_by_role("button", name="Push", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Not pushed.")
    page.errors.remove(next(error for error in page.errors if "422" in error))
    assert_sound(page)
    page.get_by_label("Branch", exact=True).fill("share")
    page.get_by_role("button", name="Push", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Pushed", timeout=60_000)
    assert repository.git("log", "-1", "--format=%s", "share") == "Take the discount as a share"
    assert_sound(page)

    page.get_by_role("link", name="Files 4").click()
    expect(page.get_by_role("heading", name="Findings")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download", exact=True).click()
    assert download.value.path().read_text() == REPORT
    page.get_by_role("link", name="web/page.html").click()
    expect(page.locator("#preview")).to_contain_text(PAGE.strip())


def test_the_files_of_a_live_run_appear_when_it_ends_and_an_image_shows(page, stack):
    run = stack.launch(in_turn(write("notes.txt", "Done.\n")), {"mode": "interactive"})
    run.questions()
    page.goto(f"/runs/{run.id}/files")
    expect(page.get_by_role("heading", name="The run has not ended")).to_be_visible()
    assert_sound(page)
    (run.workspace / "chart.png").write_bytes(PNG)
    run.answer("approve")
    image = page.get_by_role("img", name="chart.png")
    expect(image).to_have_js_property("naturalWidth", 1, timeout=60_000)
