"""Every page that a link leads to, and the main job with no mouse."""

import re
from urllib.parse import urlsplit

import pytest
from django.urls import resolve
from playwright.sync_api import expect

from tests.support import web
from tests.support.looks import DARK_PHONE, LIGHT_WIDE, faults, tab_to
from tests.support.stack import accepted, wait_for
from tests.support.steps import in_turn, rule, write

pytestmark = [pytest.mark.timeout(900), pytest.mark.slow]

# With nowhere to break, it shows what a long name does to a phone.
LONG = "unbroken" * 6
# The same templates as other routes show.
ALIKE = {"new_spec", "duplicate_spec", "new_schedule", "new_webhook", "new_hook"}
ALIKE |= {"delete_spec", "delete_schedule", "delete_webhook", "delete_secret"}
ALIKE |= {"delete_run", "forget_secret"}
LINKS = "links => links.map(link => link.href)"


@pytest.fixture(scope="module")
def stack(start_module_stack):
    """Its own, so that it starts empty and holds nothing of other tests."""
    return start_module_stack()


@pytest.fixture(scope="module")
def cookies(stack):
    given = web.get(stack.printed_link).cookies
    return [{"name": name, "value": value, "url": stack.url} for name, value in given.items()]


@pytest.fixture
def page(new_page, stack, cookies):
    page = new_page(stack)
    # Routing turns the cache off, and the pages' policy already refuses other sites.
    page.context.unroute_all()
    page.context.add_cookies(cookies)
    return page


def fill(stack):
    """Something for every page to show. Gives the addresses that show the most."""

    def post(path, **body):
        return accepted(stack.api.post(path, json=body)).json()

    hooks = [
        rule(LONG, "deny", "*.lock", reason=f"Leave {LONG} alone."),
        rule("careful", "ask", "*.sql"),
        {**rule("watching", "deny", "*.md"), "observe": True},
    ]
    steps = in_turn([write(f"{LONG}.lock"), write(f"{LONG}.md", "# Notes"), write("a.sql")])
    ended = stack.launch(steps, {"name": LONG}, hooks, prompt=f"Write {LONG}.")
    waiting = stack.launch(in_turn(write(f"{LONG}.txt")), {"mode": "interactive"})
    post("/people", username=f"{LONG}@example.com")
    post("/schedules", name=LONG, spec=LONG, cron="0 0 29 2 *", prompt="Write.")
    post("/webhooks", name=LONG, format="slack", url=f"{stack.model.url}/none", enabled=False)
    accepted(stack.api.put(f"/secrets/{LONG.upper()}", json={"value": "a-value-for-tests"}))
    ended.answer("approve", note=LONG)
    ended.wait("succeeded")
    replay = post("/replays", spec=LONG, hooks=[rule(ended.hook(LONG), "deny", "*.md")])
    wait_for(lambda: stack.api.get(f"/replays/{replay['id']}").json()["ended_at"], "the replay")
    wait_for(lambda: stack.items("/denial-groups"), "a group of denials")
    waiting.questions()
    run = f"/runs/{ended.id}"
    return [
        *(run, f"{run}/changes", f"{run}/files", f"/runs/{waiting.id}"),
        *(f"/specs/{LONG}", f"/hooks/{ended.hook(LONG)}", f"/launch?spec={LONG}"),
        *(f"/search?q={LONG}", "/overview", "/denials/groups"),
    ]


def test_every_page_passes_axe_and_fits_a_phone(page, stack):
    found = []

    def visit(address, status=200, looks=(DARK_PHONE,)):
        assert page.goto(address).status == status, address
        found.extend(faults(page, *looks))

    for empty in ("/", "/approvals"):
        visit(empty)
        expect(page.locator(".empty").locator("a, button").first).to_be_visible()

    # One address for each route. Only the fullest get both looks: axe is slow.
    fullest = fill(stack)
    queue = list(fullest)
    routes = ALIKE | {resolve(urlsplit(address).path).view_name for address in queue}
    for address in queue:
        visit(address, looks=[LIGHT_WIDE, DARK_PHONE] if address in fullest else [DARK_PHONE])
        for link in page.locator("a[href]").evaluate_all(LINKS):
            route = resolve(urlsplit(link).path).view_name
            if route not in routes and not route.startswith("api:"):
                routes.add(route)
                queue.append(link)
    assert routes >= {"explain", "denial_group", "replay_group", "hook_version", "remove_person"}
    assert page.errors == []

    visit("/denials/groups?since=never", 400)
    visit("/runs/none", 404)
    page.context.clear_cookies()
    visit("/sign-in")
    page.errors[:] = [error for error in page.errors if not re.search("status of 40[04]", error)]
    assert not found, "\n".join(found)


def test_the_keyboard_alone_writes_a_hook_launches_a_run_and_answers_it(page, stack):
    def press(role, name):
        tab_to(page.get_by_role(role, name=name, exact=True).first)
        page.keyboard.press("Enter")

    def follow(role, name):
        with page.expect_navigation():
            press(role, name)

    def enter(label, text):
        tab_to(page.get_by_label(label, exact=True).first)
        page.keyboard.type(text)

    accepted(stack.api.post("/specs", json={"name": "typed"}))
    notes = [{"tool": "Write", "input": {"file_path": name, "content": "x"}} for name in "ab"]
    stack.model.serve("Take two notes.", in_turn(*notes))

    page.goto("/hooks/-/new/rule")
    press("link", "Skip to content")
    expect(page.locator("main")).to_be_focused()
    enter("Name", "asks-first")
    enter("Tools", "Write")
    enter("Action", "Ask")
    follow("button", "Create hook")

    follow("link", "Launch")
    enter("Spec", "typed")
    expect(page.locator("#plan")).to_have_attribute("data-spec", "typed")
    enter("Prompt", "Take two notes.")
    tab_to(page.locator("[data-hook=asks-first] [data-tick]"))
    page.keyboard.press("Space")
    follow("button", "Launch run")

    for number, answer in enumerate(("Approve", "Reject")):
        card = page.locator(".approval").nth(number)
        button = card.get_by_role("button", name=answer, exact=True)
        expect(button).to_be_enabled()
        tab_to(button)
        expect(button).to_be_enabled()
        page.keyboard.press("Enter")
        expect(card).not_to_contain_class("pending")
    expect(page.locator("#slot-state")).to_have_text("succeeded")
    expect(page.locator(".call.allowed")).to_have_count(1)

    tab_to(page.locator(".call.denied summary"), "Shift+Tab")
    page.keyboard.press("Enter")
    follow("link", "Explain")
    expect(page.get_by_role("heading", level=1)).to_have_text("Why this Write call was denied")
