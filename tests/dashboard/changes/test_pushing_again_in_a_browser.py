from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.looks import assert_sound
from tests.support.stack import accepted
from tests.support.steps import call, in_turn

pytestmark = pytest.mark.slow


def rate(value):
    return call("Write", file_path="rate.py", content=f"RATE = {value}\n")


def push(page, run):
    page.goto(f"/runs/{run.id}/changes")
    page.get_by_role("button", name="Push branch").click()
    page.get_by_role("button", name="Push", exact=True).click()
    expect(page.locator("#push")).to_be_hidden(timeout=60_000)
    expect(page.get_by_role("button", name="Push branch")).to_be_enabled(timeout=60_000)


def test_a_conflict_is_resolved_in_a_follow_up_and_pushed(page, stack, git_server):
    repository = git_server.seed({"README.md": "A shop.\n"})
    accepted(stack.api.put("/secrets/AGAIN_TOKEN", json={"value": git_server.token}))
    workspace = {"source": "git", "url": repository.url, "credential": "AGAIN_TOKEN"}
    reads = [call("Read", file_path=path) for path in ("rate.py", "inputs/new-commits.patch")]
    done = {"say": "Done."}
    steps = [*in_turn(rate(1)), done, *in_turn(rate(2)), done, *in_turn(*reads, rate(4)), done]
    run = stack.launch(steps, {"workspace": workspace})
    run.wait("succeeded")
    push(page, run)
    expect(page.get_by_role("status")).to_contain_text("Pushed")
    [branch] = set(repository.branches()) - {"main"}
    theirs = repository.commit_on(branch, {"rate.py": "RATE = 3\n", "NOTES.md": "Theirs.\n"})

    run.post("messages", text="Double the rate.")
    run.wait("succeeded")
    page.reload()
    page.get_by_role("link", name="see what changed since the last push").click()
    expect(page.locator("tr.removed")).to_have_text("RATE = 1")
    assert_sound(page)
    push(page, run)
    expect(page.get_by_role("alert")).to_contain_text("Nothing was pushed")
    assert repository.branches()[branch] == theirs
    assert_sound(page)

    page.get_by_role("button", name="Resolve in a follow-up").click()
    page.wait_for_url(f"**/runs/{run.id}")
    folder = Path(run.wait("succeeded")["workspace"])
    marked, commits = run.results()[2:4]
    assert all(text in marked for text in ("<<<<<<< HEAD", "RATE = 2", "RATE = 3"))
    assert "+Theirs." in commits
    push(page, run)
    expect(page.get_by_role("status")).to_contain_text("Pushed")
    expect(page.get_by_text("The agent was given")).to_have_count(0)
    assert repository.git("log", "-1", "--format=%P %s", branch) == f"{theirs} Double the rate"
    assert repository.git("diff", "--name-only", theirs, branch) == "rate.py"
    assert repository.git("show", f"{branch}:rate.py") == "RATE = 4"
    files = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert git_server.token not in f"{files}{run.told()}{run.events()}{stack.log}"
