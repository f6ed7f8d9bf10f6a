import pytest
from playwright.sync_api import expect

from tests.support.agent import call
from tests.support.stack import accepted

pytestmark = pytest.mark.slow


def test_a_group_watches_a_run_tries_a_draft_and_then_loses_it(stack, page, new_page):
    run = stack.launch([call("Write", file_path="{workspace}/a.txt", content="a"), {"say": "Hi."}])
    invited = {"username": "analyst", "role": "operator"}
    theirs = new_page(stack)
    theirs.goto(accepted(stack.api.post("/people", json=invited)).json()["link"])
    for name in ("password", "again"):
        theirs.locator(f"[name={name}]").fill("plum orbit ladder")
    theirs.locator("[name=again]").press("Enter")
    expect(theirs).to_have_url(f"{stack.url}/")

    page.goto("/settings")
    page.get_by_role("link", name="Groups").click()
    page.get_by_label("Name", exact=True).fill("Data")
    page.locator("#new-group").get_by_label("analyst").check()
    page.get_by_role("button", name="Create group").click()
    expect(page.get_by_text("Created data.")).to_be_visible()
    page.goto(f"/specs/{run.spec}")
    for key, group in (("view", "data"), ("launch", "release")):
        page.locator(f"[name='access.{key}']").check()
        page.locator(f"[name='access.{key}.value']").fill(group)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("There is no group named release")).to_be_visible()

    run.wait("succeeded")
    theirs.goto(f"/specs/{run.spec}")
    theirs.locator("[name='files.denied']").fill("a.txt")
    theirs.locator("[name='call.file_path']").fill("a.txt")
    expect(theirs.locator("[data-verdict]")).to_contain_text("Denied")
    expect(theirs.get_by_role("button", name="Save", exact=True)).to_be_hidden()
    theirs.on("dialog", lambda dialog: dialog.accept())
    theirs.get_by_role("button", name="Replay draft").click()
    expect(theirs.get_by_text(f"What changes in {run.spec}")).to_be_visible(timeout=30_000)

    theirs.goto(f"/runs/{run.id}")
    expect(theirs.get_by_text("You can follow this run.")).to_be_visible()
    expect(theirs.get_by_label("Follow up")).to_be_hidden()
    page.goto("/settings/groups")
    group = page.get_by_role("region", name="data")
    group.get_by_text("Change").click()
    group.get_by_label("analyst").uncheck()
    with theirs.expect_response(lambda reply: reply.status == 404):
        group.get_by_role("button", name="Save").click()
    expect(theirs.locator("#run")).to_have_count(0)
    page.errors[:] = [error for error in page.errors if "404" not in error]
    accepted(stack.api.delete("/groups/data"))
    theirs.close()
    accepted(stack.api.delete("/people/analyst"))
