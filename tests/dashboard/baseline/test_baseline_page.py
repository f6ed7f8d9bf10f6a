"""The Baseline page, and how the baseline shows on the others."""

import pytest
from playwright.sync_api import expect

from sessions.configuration.baseline import current_baseline
from sessions.configuration.ready_specs import seed_ready_specs
from tests.support.chain import rule
from tests.support.forms import entries_of, submit
from tests.support.stack import accepted
from tests.support.steps import in_turn, write

JSON = "application/json"
LOCKS = rule("no-locks", "deny", "Write", "file_path", "glob", "*.lock")
READY = ["ready-dangerous-commands", "ready-protected-paths", "ready-secret-guard", "ready-limits"]


def test_a_second_tab_is_told_of_the_first_and_keeps_what_it_has(admin, signed_in):
    seed_ready_specs(author=admin)
    second = entries_of(signed_in.get("/baseline").text) | {"hooks": ["ready-limits"]}
    assert submit(signed_in, "/baseline", {"hooks": READY[:1]}).status_code == 302
    refused = signed_in.post("/baseline", second)
    assert "while you were editing" in refused.text
    assert current_baseline().names == READY[:1]
    signed_in.post("/baseline", entries_of(refused.text))
    assert current_baseline().names == ["ready-limits"]


def test_the_other_pages_show_it(admin, api, signed_in):
    seed_ready_specs(author=admin)
    assert entries_of(signed_in.get("/specs/-/new").text)["hooks"] == READY
    api.post("/api/v1/hooks", LOCKS, JSON)
    api.put("/api/v1/baseline", {"hooks": ["no-locks", "ready-limits"]}, JSON)
    assert entries_of(signed_in.get("/specs/-/new").text)["hooks"] == READY[:3]

    spec, launch = signed_in.get("/specs/ready-code-change"), signed_in.get("/launch")
    assert all("on for every run" in page.text for page in (spec, launch))
    assert entries_of(spec.text)["hooks"] == READY
    assert 'data-hook="no-locks"' not in launch.text
    for path in ("/hooks", "/hooks/no-locks", "/hooks/no-locks/delete"):
        assert '<a href="/baseline">the baseline</a>' in signed_in.get(path).text
    assert signed_in.post("/hooks/no-locks/delete").status_code == 409


def test_a_function_is_listed_with_its_description(api, signed_in):
    config = {"code": "def hook(a, b, c): return {}"}
    hook = {"name": "own", "kind": "function", "description": "Keeps us safe.", "config": config}
    api.post("/api/v1/hooks", hook, JSON)
    assert all("Keeps us safe." in signed_in.get(path).text for path in ("/baseline", "/hooks"))


@pytest.mark.slow
def test_from_a_replayed_draft_to_a_denial_in_a_follow_up(start_stack, new_page):
    stack = start_stack()
    accepted(stack.api.post("/hooks", json=LOCKS))
    run = stack.launch(in_turn(write("a.lock")))
    run.wait("succeeded")

    page = new_page(stack)
    page.goto(stack.sign_in_link())
    page.goto("/baseline")
    page.locator("[data-hook=no-locks] [data-tick]").check()
    page.get_by_label("Require the sandbox").check()
    page.get_by_role("button", name="Replay draft").click()
    expect(page.get_by_role("link", name="1 Newly denied")).to_be_visible(timeout=60_000)
    page.get_by_role("button", name="Save the baseline").click()
    expect(page.get_by_text("hooks: none → no-locks; require_sandbox: off → on")).to_be_visible()

    run.rescript([*in_turn(write("a.lock")), {"say": "Done."}, *in_turn(write("b.lock"))])
    run.post("messages", text="Again.")
    run.wait("succeeded")
    (denial,) = run.denials()
    assert not (run.workspace / "b.lock").exists()
    page.goto(f"/decisions/{denial['id']}")
    expect(page.locator(".stage", has_text="no-locks")).to_contain_text("baseline")
