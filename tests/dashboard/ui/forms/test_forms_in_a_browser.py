import pytest
from playwright.sync_api import expect

from tests.support.looks import assert_sound

pytestmark = pytest.mark.slow


def test_a_rule_and_a_spec_are_composed_and_offered_at_launch(page, stack):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def labelled(text):
        return page.get_by_label(text, exact=True)

    for name in ("form-a", "form-b"):
        stack.api.post("/hooks", json={"name": name, "kind": "audit_log"}).raise_for_status()
    stack.api.post("/specs", json={"name": "form-other", "prompt": "Other"}).raise_for_status()

    page.goto("/hooks/-/new/rule")
    labelled("Name").fill("form-rule")
    for field in ("dropped", "command"):
        press("Add condition")
        page.keyboard.type(field)
    page.get_by_role("button", name="Remove condition").first.click()
    expect(page.get_by_text("New values")).to_be_hidden()
    labelled("Action").select_option("rewrite")
    press("Add new value")
    page.keyboard.type("timeout")
    labelled("Value").last.fill("soon")
    labelled("Type").select_option("Number")
    press("Create hook")
    page.get_by_role("alert").get_by_role("link").click()
    assert "422" in page.errors.pop()
    expect(labelled("Value").last).to_be_focused()
    assert_sound(page)
    labelled("Value").last.fill("500")
    page.keyboard.press("Control+Enter")
    page.wait_for_url("**/hooks/form-rule")
    config = stack.api.get("/hooks/form-rule").json()["config"]
    assert [condition["field"] for condition in config["match"]] == ["command"]
    assert config["set"] == {"timeout": 500}

    page.goto("/specs/-/new")
    expect(page.get_by_role("button", name="Create spec")).to_be_in_viewport()
    labelled("Name").fill("form-spec")
    labelled("Prompt").fill("Own")
    labelled("Run Bash in the sandbox").uncheck()
    expect(page.get_by_text("The sandbox is off.")).to_be_visible()
    for name in ("dangerous-commands", "protected-paths", "secret-guard", "limits"):
        ready = page.locator(f"[data-hook=ready-{name}] [data-tick]")
        expect(ready).to_be_checked()
        ready.uncheck()
    for name in ("form-a", "form-b", "form-rule"):
        page.locator(f"[data-hook={name}] [data-tick]").check()
    press("Move form-rule up")
    page.keyboard.press("Enter")
    page.locator("[data-hook=form-b] .grip").drag_to(
        page.locator("[data-hook=form-a]"), target_position={"x": 50, "y": 4}
    )
    labelled("Observe with form-a").check()
    press("Add subagent")
    page.keyboard.type("tester")
    assert_sound(page)
    press("Create spec")
    page.wait_for_url("**/specs/form-spec")
    spec = stack.api.get("/specs/form-spec").json()
    assert spec["hooks"] == ["form-rule", "form-b", {"name": "form-a", "observe": True}]
    assert list(spec["subagents"]) == ["tester"]

    page.get_by_role("link", name="Launch this spec").click()
    page.wait_for_url("**/launch?spec=form-spec")
    expect(labelled("Prompt")).to_have_value("Own")
    labelled("Spec").select_option("form-other")
    expect(labelled("Prompt")).to_have_value("Other")
    expect(page.locator("[data-hook=form-rule]")).to_be_visible()
    labelled("Prompt").fill("Typed")
    labelled("Spec").select_option("form-spec")
    expect(page.locator("[data-hook=form-rule]")).to_have_count(0)
    expect(labelled("Prompt")).to_have_value("Typed")

    page.emulate_media(color_scheme="dark")
    press("Switch between light and dark")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")
    expect(labelled("Spec")).to_have_value("form-spec")


def test_no_action_beside_a_form_loses_what_was_typed(page, stack):
    stack.api.post("/hooks", json={"name": "typed", "kind": "audit_log"}).raise_for_status()
    stack.api.post("/specs", json={"name": "typed"}).raise_for_status()
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))

    page.goto("/hooks/typed")
    page.get_by_label("Description", exact=True).fill("Kept")
    page.locator(".breadcrumb").click(no_wait_after=True)
    page.get_by_label("Spec to add it to").select_option("typed")
    page.get_by_label("Only observe").check()
    page.get_by_role("button", name="Save and add to spec").click()
    page.wait_for_url("**/specs/typed")
    page.get_by_label("Prompt", exact=True).fill("Kept too")
    page.get_by_role("link", name="Save and launch this spec").click()
    page.wait_for_url("**/launch?spec=typed")

    assert asked == ["beforeunload"]
    assert stack.api.get("/hooks/typed").json()["description"] == "Kept"
    spec = stack.api.get("/specs/typed").json()
    assert (spec["prompt"], spec["hooks"]) == ("Kept too", [{"name": "typed", "observe": True}])


def test_a_double_click_shows_the_invitation_and_a_week_keeps_the_filters(page, stack):
    page.goto("/settings/people")
    page.get_by_label("Name or email address").fill("clicked-twice")
    page.get_by_role("button", name="Create invitation").dblclick(delay=20)
    expect(page.get_by_text("Send this link to clicked-twice")).to_be_visible()

    run = stack.launch([{"say": "Hello."}])
    page.goto("/")
    page.get_by_label("Spec").select_option(run.spec)
    page.get_by_role("link", name="This week").click()
    page.wait_for_url(f"**?*spec={run.spec}*since=*")
    filtered = page.url
    page.goto(f"/runs/{run.id}")
    page.locator(".breadcrumb").click()
    expect(page).to_have_url(filtered)
