"""Two company policies, typed into the rule form, held in a run and replayed."""

import pytest
from playwright.sync_api import expect

from tests.support.looks import assert_sound
from tests.support.stack import accepted, wait_for
from tests.support.steps import bash, call, in_turn


def add_condition(page, button, field, test, value, *, negated=False):
    page.get_by_role("button", name=button).click()
    row = page.locator("fieldset.rows:has(:focus) > .row").last
    row.get_by_label("Field").fill(field)
    row.get_by_label("Not", exact=True).set_checked(negated)
    row.get_by_label(test, exact=True).check()
    page.locator("[name*='.match.'][name$='.value']:visible").last.fill(value)


@pytest.mark.slow
def test_only_these_packages_and_no_fetch_after_customer_data(page, stack):
    page.goto("/hooks/-/new/rule")
    page.locator("#field-name").fill("only-these")
    add_condition(page, "Add condition", "package", "One of", "react, @types/*", negated=True)
    page.get_by_role("button", name="Create hook").click()
    page.wait_for_url("**/hooks/only-these")
    expect(page.get_by_label("Not", exact=True)).to_be_checked()

    page.goto("/hooks/-/new/rule")
    page.locator("#field-name").fill("careful")
    page.locator("[name='config.tools']").fill("WebFetch")
    add_condition(page, "Add condition", "url", "Glob", "https://intranet.test/*", negated=True)
    page.get_by_label("Set an earlier call").check()
    page.get_by_label("Earlier tools").fill("Read")
    add_condition(page, "Add earlier condition", "file_path", "Glob", "customers/")
    page.get_by_label("Action", exact=True).select_option("ask")
    page.get_by_role("button", name="Create hook").click()
    page.wait_for_url("**/hooks/careful")
    expect(page.get_by_label("Earlier tools")).to_have_value("Read")
    assert_sound(page)

    # If a rule failed, the install would be skipped and the fetch refused as a loopback address.
    first = in_turn(bash("false && npm i -D react@18 left-pad"), bash("grep -r Ada ."))
    spec = {"tools": ["Bash", "WebFetch"], "sandbox": {"enabled": False}}
    run = stack.launch(
        first, spec=spec, hooks=["only-these", "careful"], files={"customers/a.csv": "Ada"}
    )
    run.wait("succeeded")
    assert "This is about left-pad." in run.denials()[0]["reason"]
    fetch = call("WebFetch", url=f"{stack.url}/healthz", prompt="Read it.")
    run.rescript([*first, {"say": "Done."}, *in_turn(fetch)])
    run.post("messages", text="Look it up.")
    assert "after a call to Read where file_path matches customers/" in str(run.answer("reject"))
    run.wait("succeeded")

    replay = accepted(stack.api.post("/replays", json={"spec": run.spec})).json()
    path = f"/replays/{replay['id']}"
    wait_for(lambda: stack.api.get(path).json()["ended_at"], "the replay")
    done = stack.api.get(path).json()
    assert (done["calls"], done["unchanged"], done["inexact"]) == (3, 3, 0)
