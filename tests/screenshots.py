"""`make screenshots`: takes the pictures in docs/images from a real stack with scripted runs."""

import json
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.stack import accepted, wait_for
from tests.support.steps import call, in_turn, read, started, write

IMAGES = Path(__file__).parents[1] / "docs/images"
WIDTH = 1100
CLOCK = "def greeting(hour):\n    if hour < 12:\n        return 'Good morning'\n    return 'Hi'\n"
NO_LOCKS = {
    "name": "no-locks",
    "kind": "rule",
    "config": {
        "tools": ["Write"],
        "match": [{"field": "file_path", "op": "contains", "value": "lock"}],
    },
}
ASK_FIRST = {
    "name": "ask-before-edits",
    "kind": "rule",
    "config": {"tools": ["Edit"], "action": "ask", "reason": "A person checks each edit."},
}
CLAUDE_SETTINGS = {"permissions": {"allow": ["Bash(pytest:*)"], "deny": ["Read(./.env)"]}}


def shoot(page, name, height, width=WIDTH):
    assert tempfile.gettempdir() not in page.inner_text("body"), "The page shows a local path."
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")
    page.screenshot(
        path=IMAGES / f"{name}.png",
        clip={"x": 0, "y": 0, "width": width, "height": height},
        full_page=True,
        animations="disabled",
    )


def press(page, *names):
    for name in names:
        named = {"name": name, "exact": True}
        page.get_by_role("link", **named).or_(page.get_by_role("button", **named)).first.click()
        page.wait_for_load_state()


def launch(stack, spec, prompt, steps):
    """The spec holds the script, so that the prompt needs no marker."""
    accepted(stack.api.post("/specs", json={**spec, "script": steps}))
    return started(stack, stack.api.post("/runs", json={"spec": spec["name"], "prompt": prompt}))


def the_tour(page):
    page.goto("/")
    press(page, "Take the tour")
    expect(page.locator(".entry-state")).to_contain_text("Succeeded", timeout=120_000)
    page.reload()
    shoot(page, "run", 1010)


def a_first_hook(page):
    """The steps of docs/getting-started/first-hook.md."""
    press(page, "Hooks", "New hook")
    page.locator("a[href$='/new/rule']").click()
    page.get_by_label("Name", exact=True).fill("ask-about-markdown")
    page.get_by_label("Tools", exact=True).fill("Write")
    press(page, "Add condition")
    page.get_by_label("Field", exact=True).fill("file_path")
    page.get_by_role("radio", name="Glob").check()
    page.get_by_label("Value", exact=True).fill("*.md")
    page.get_by_label("Action", exact=True).select_option("ask")
    page.get_by_label("Reason", exact=True).fill("A person checks each document.")
    page.locator("#bench").get_by_label("Tool", exact=True).select_option("Write")
    page.locator("#bench").get_by_label("File", exact=True).fill("notes/release.md")
    expect(page.locator("[data-verdict]")).to_contain_text("A person checks each document.")
    shoot(page, "first-hook", 1150)
    press(page, "Create hook")
    page.get_by_label("Spec to add it to").select_option("tour")
    press(page, "Add to spec", "Launch this spec", "Launch run")
    page.get_by_role("button", name="Approve", exact=True).click(timeout=120_000)
    expect(page.locator(".entry-state")).to_contain_text("Succeeded", timeout=120_000)


def a_function(page):
    page.goto("/hooks/tour-one-note")
    bench = page.locator("#bench")
    bench.get_by_label("Tool", exact=True).select_option("Write")
    bench.get_by_label("File", exact=True).fill("notes/release.md")
    expect(page.locator("[data-verdict]")).to_contain_text("Passed.")
    press(page, "Add a next step")
    bench.get_by_label("File", exact=True).fill("notes/ideas.md")
    expect(page.locator("[data-verdict]")).to_contain_text("One note is enough.")
    page.set_viewport_size({"width": 1400, "height": 1150})
    bench.get_by_label("File", exact=True).blur()
    shoot(page, "function", 930, width=1400)
    page.set_viewport_size({"width": WIDTH, "height": 1150})


def a_first_spec(page):
    page.goto("/specs/ready-code-change/duplicate")
    page.locator("[name='workspace.source'][value=git]").check()
    page.get_by_label("Repository URL").fill("https://github.com/team/shop.git")
    page.locator("[name='workspace.credential']").fill("GIT_TOKEN")
    heading = page.get_by_role("heading", name="Workspace", exact=True)
    page.locator(".card", has=heading).last.screenshot(path=IMAGES / "spec.png")


def an_import(page):
    page.goto("/import/claude-code")
    page.get_by_label("Spec name").fill("my-project")
    content = json.dumps(CLAUDE_SETTINGS).encode()
    file = {"name": "settings.json", "mimeType": "application/json", "buffer": content}
    page.get_by_label(".claude/settings.json").set_input_files(file)
    press(page, "Preview")
    expect(page.get_by_role("button", name="Apply import")).to_be_visible()
    shoot(page, "import", 545)


def a_supervised_fix(stack, page, git_server):
    repository = git_server.seed({"clock.py": CLOCK}, name="shop")
    accepted(stack.api.put("/secrets/GIT_TOKEN", json={"value": git_server.token}))
    accepted(stack.api.post("/hooks", json=ASK_FIRST))
    spec = {
        "name": "fix-tests",
        "workspace": {"source": "git", "url": repository.url, "credential": "GIT_TOKEN"},
        "hooks": [ASK_FIRST["name"]],
    }
    edit = call("Edit", file_path="{workspace}/clock.py", old_string="'Hi'", new_string="'Hello'")
    run = launch(stack, spec, "Fix the failing greeting test.", in_turn(read("clock.py"), edit))
    run.questions()
    page.goto("/approvals")
    # The card names the workspace's full path, so show the default data folder in place of ours.
    page.wait_for_load_state("networkidle")
    page.get_by_text(str(stack.data_dir)).filter(visible=True).evaluate(
        "(node, [ours, usual]) => node.innerHTML = node.innerHTML.replace(ours, usual)",
        [str(stack.data_dir), "~/.local/share/hookboard"],
    )
    shoot(page, "approval", 636)
    run.answer("approve")
    run.wait("succeeded")
    page.goto(f"/runs/{run.id}/changes")
    expect(page.locator(".file-diff")).to_contain_text("Hello")
    shoot(page, "changes", 460)


def a_false_denial(stack, page):
    accepted(stack.api.post("/hooks", json=NO_LOCKS))
    spec = {"name": "shop", "hooks": ["no-locks"]}
    steps = in_turn(write("src/clock.py", CLOCK), write("uv.lock", "version = 1\n"))
    run = launch(stack, spec, "Add a clock.", steps)
    run.wait("succeeded")
    page.goto(f"/runs/{run.id}")
    page.locator(".call", has_text="clock.py").get_by_role("link", name="Explain").click()
    expect(page.locator(".stage.deny")).to_be_visible()
    shoot(page, "explain", 800)
    page.get_by_role("link", name="Try it on no-locks").click()
    page.get_by_role("radio", name="Glob").check()
    page.locator('[name="config.match.0.value"]').fill("*.lock")
    expect(page.locator("[data-verdict]")).to_contain_text("Passed.")
    shoot(page, "bench", 915)
    page.get_by_role("link", name="Replay on past runs").click()
    expect(page.locator("#newly_allowed")).to_contain_text("clock.py", timeout=120_000)
    shoot(page, "replay", 655)


def the_other_pages(page):
    for name, path, height in [
        ("denials", "/denials/groups", 596),
        ("search", "/search?q=untrusted.test", 395),
        ("overview", "/overview?scripted=true&days=7", 545),
        ("launch", "/launch?spec=ready-read-only-review", 850),
        ("people", "/settings/people", 628),
    ]:
        page.goto(path)
        shoot(page, name, height)


def test_take_the_screenshots(stack, page, git_server):
    page.set_viewport_size({"width": WIDTH, "height": 1150})
    a_first_spec(page)
    the_tour(page)
    a_function(page)
    a_supervised_fix(stack, page, git_server)
    a_false_denial(stack, page)
    the_other_pages(page)
    a_first_hook(page)
    an_import(page)


def test_take_the_picture_of_named_approvers(start_stack, new_page, oidc_provider):
    stack = start_stack(env=oidc_provider.env(groups="{data: data-team}"))
    pages = [new_page(stack, viewport={"width": WIDTH, "height": 800}) for _ in range(3)]
    for number, page in enumerate(pages, 1):
        oidc_provider.sign_in(page, f"data{number}", groups=["operators", "data-team"])
    asks = {"tools": ["Bash"], "action": "ask", "reason": "A migration changes the database."}
    hook = {"name": "migrations", "kind": "rule", "config": asks}
    accepted(stack.api.post("/hooks", json=hook | {"approvers": {"groups": ["data"], "count": 2}}))
    spec = {"name": "shop", "tools": ["Bash"], "hooks": ["migrations"]}
    steps = in_turn(call("Bash", command="python manage.py migrate orders 0042"))
    launch(stack, spec, "Add an index to the orders table.", steps).questions()
    pages[0].goto("/approvals")
    pages[0].get_by_label("Note for the agent").fill("Last night's backup restores.")
    press(pages[0], "Approve")
    pages[1].goto("/approvals")
    expect(pages[1].get_by_text("Signed by data1")).to_be_visible()
    # The card names the run's folder, which here is a test's.
    pages[1].locator(".approval-body > p > .mono").evaluate("e => e.parentElement.remove()")
    shoot(pages[1], "approvers", 680)


def test_take_the_picture_of_a_review(start_stack, new_page, gitea):
    """It has a stack of its own, which trusts the forge's certificate."""
    stack, repository = start_stack(env=gitea.env), gitea.seed({"clock.py": CLOCK}, name="shop")
    accepted(stack.api.put("/secrets/GIT_TOKEN", json={"value": gitea.token}))
    source = {"source": "git", "url": repository.url, "credential": "GIT_TOKEN", "forge": "gitea"}
    edit = call("Edit", file_path="{workspace}/clock.py", old_string="'Hi'", new_string="'Hello'")
    spec, steps = {"name": "fix-tests", "workspace": source}, in_turn(read("clock.py"), edit)
    run = launch(stack, spec, "Fix the failing greeting test.", steps)
    run.wait("succeeded")
    digest = stack.api.get(f"/runs/{run.id}/changes").json()["digest"]
    run.post("pushes", branch="greeting", message="Say hello", digest=digest, pull_request={})
    wait_for(lambda: (run.get()["pull_request"] or {}).get("number"), "the pull request")
    repository.comment(1, "clock.py", 4, "After 18:00, this should say 'Good evening'.")
    head = repository.call("GET", "/pulls/1")["head"]["sha"]
    repository.check(head, "unit-tests", "failure", "test_evening: 'Hello' != 'Good evening'")
    page = new_page(stack, viewport={"width": WIDTH, "height": 1150})
    sign_in(page, stack)
    page.goto(f"/runs/{run.id}/review")
    expect(page.locator("#pull-request")).to_contain_text("checks failed")
    for name in ("clock.py:4", "unit-tests"):
        page.get_by_role("checkbox", name=name).check()
    shoot(page, "review", 790)
