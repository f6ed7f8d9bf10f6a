import pytest
from playwright.sync_api import expect

from tests.support.looks import assert_sound
from tests.support.stack import accepted, wait_for
from tests.support.steps import call, in_turn

pytestmark = pytest.mark.slow

CUSTOMERS = {"field": "file_path", "op": "glob", "value": "customers/**"}
ASK_AFTER_READING = {
    "tools": ["PushBranch"],
    "action": "ask",
    "reason": "The run read customer data.",
    "after": {"tools": ["Read"], "match": [CUSTOMERS]},
}


def push(page, run):
    page.goto(f"/runs/{run.id}/changes")
    page.get_by_role("button", name="Push branch").click()
    page.get_by_label("Branch", exact=True).fill("report")
    page.get_by_label("Reason to push anyway").fill("The check is flaky.")
    page.get_by_role("button", name="Push", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("waits for approval", timeout=60_000)


def test_a_push_is_overridden_rejected_explained_approved_and_replayed(page, stack, git_server):
    repository = git_server.seed({"customers/list.csv": "id\n1\n"})
    accepted(stack.api.put("/secrets/ASKED_TOKEN", json={"value": git_server.token}))
    steps = in_turn(
        call("Read", file_path="customers/list.csv"),
        call("Write", file_path="report.md", content="One customer.\n"),
    )
    workspace = {"source": "git", "url": repository.url, "credential": "ASKED_TOKEN"}
    hook = {"kind": "rule", "config": ASK_AFTER_READING}
    run = stack.launch(steps, {"workspace": workspace, "verify": "false"}, [hook])
    run.wait("failed")

    push(page, run)
    page.goto(f"/runs/{run.id}")
    expect(page.get_by_text("Push to report?").first).to_be_visible()
    page.get_by_role("button", name="Reject").click()
    expect(page.get_by_text("rejected this push").first).to_be_visible()
    assert list(repository.branches()) == ["main"]
    page.locator("summary", has_text="PushBranch").click()
    page.get_by_role("link", name="Explain").click()
    expect(page.get_by_text("The run read customer data.").first).to_be_visible()
    assert_sound(page)
    page.get_by_role("link", name="Try it on the spec").click()
    expect(page.get_by_label("Files, one a line").first).to_have_value("report.md")
    page.goto(f"/denials?spec={run.spec}")
    expect(page.get_by_text("rejected this push")).to_be_visible()

    push(page, run)
    page.get_by_role("link", name="Open Approvals").click()
    expect(page.get_by_text("The check is flaky.")).to_be_visible()
    assert_sound(page)
    page.get_by_role("button", name="Approve").click()
    wait_for(lambda: "report" in repository.branches(), "the branch")
    page.goto(f"/runs/{run.id}/changes")
    expect(page.get_by_role("status")).to_contain_text("verify overridden", timeout=60_000)

    draft = {"name": run.hook("rule"), **hook, "config": ASK_AFTER_READING | {"action": "deny"}}
    replay = accepted(stack.api.post("/replays", json={"spec": run.spec, "hooks": [draft]})).json()

    def replayed():
        now = stack.api.get(f"/replays/{replay['id']}").json()
        return now["state"] == "succeeded" and now

    assert wait_for(replayed, "the replay")["newly_denied"] == 2
