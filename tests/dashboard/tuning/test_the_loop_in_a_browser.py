"""From a false denial to a mended, enforced hook, as docs/how-to/tuning.md tells it."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


TOO_WIDE = {
    "name": "no-locks",
    "kind": "rule",
    "config": {
        "tools": ["Write"],
        "match": [{"field": "file_path", "op": "contains", "value": "lock"}],
    },
}
FILES = ("clock.py", "uv.lock")
WRITES = [
    {"tool": "Write", "input": {"file_path": f"{{workspace}}/{name}", "content": "x"}}
    for name in FILES
]


def test_a_false_denial_ends_as_a_mended_hook_that_is_enforced(stack, page):
    run = stack.launch([{"calls": WRITES}, {"say": "Done."}], hooks=[TOO_WIDE])
    prompt, hook = run.wait("succeeded")["prompt"], run.hook("no-locks")

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def written():
        return [name for name in FILES if (run.workspace / name).exists()]

    def run_again():
        for name in written():
            (run.workspace / name).unlink()
        run.id = stack.api.post("/runs", json={"spec": run.spec, "prompt": prompt}).json()["id"]
        run.wait("succeeded")

    assert written() == []
    page.goto(f"/runs/{run.id}")
    page.locator(".call", has_text="clock.py").get_by_role("link", name="Explain").click()
    expect(page.locator(".stage.deny")).to_contain_text(hook)
    page.get_by_role("link", name=f"Try it on {hook}").click()
    verdict = page.locator("[data-verdict]")
    expect(verdict).to_contain_text("Denied.")

    page.goto(f"/denials/groups?hook={hook}")
    page.get_by_role("link", name="*.py").click()
    press("False alarm")
    page.get_by_role("link", name="Change the hook").click()
    expect(verdict).to_contain_text("Denied.")
    page.get_by_role("radio", name="Glob").check()
    page.locator('[name="config.match.0.value"]').fill("*.lock")
    # The glob "lock" passes too, and the answer for "*.lock" would replace the button mid-click.
    expect(page.locator("#bench [data-result]")).not_to_have_attribute("aria-busy", "true")
    expect(verdict).to_contain_text("Passed.")
    press("Keep as example")
    expect(page.locator(".examples .holds")).to_contain_text("clock.py")
    page.locator("#bench").get_by_label("File", exact=True).fill("uv.lock")
    expect(verdict).to_contain_text("Denied.")
    assert stack.api.get(f"/hooks/{hook}").json()["version"] == 1

    page.get_by_role("link", name="Replay on past runs").click()
    expect(page.locator("#newly_allowed")).to_contain_text("clock.py")
    expect(page.locator("#newly_denied")).to_have_count(0)
    press("Save and observe")
    expect(page.locator(".examples .holds")).to_contain_text("clock.py")
    run_again()
    assert written() == list(FILES)
    page.goto(f"/runs/{run.id}")
    expect(page.locator(".call", has_text="would have denied")).to_contain_text("uv.lock")

    page.goto(f"/denials/observed?hook={hook}")
    with page.expect_navigation():
        page.get_by_role("button", name=f"Enforce {hook} in {run.spec}").first.click()
    run_again()
    assert written() == ["clock.py"]
    assert [(denial["hook"], denial["version"]) for denial in run.denials()] == [(hook, 2)]
