import json

import pytest
from playwright.sync_api import expect

from tests.support.agent import bash

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]


def asking(name, word, **more):
    match = [{"field": "command", "op": "contains", "value": word}]
    config = {"tools": ["Bash"], "match": match, "action": "ask", "reason": "It changes data."}
    return {"name": name, "kind": "rule", "config": config, **more}


def press(card, name):
    card.get_by_role("button", name=name, exact=True).click()


def test_a_migration_runs_only_after_two_of_the_right_people_approve(
    start_stack, new_page, oidc_provider, tmp_path
):
    stack = start_stack(env=oidc_provider.env(groups="{data: data-team, web: web-team}"))
    first, second, outsider = pages = [new_page(stack) for _ in range(3)]
    oidc_provider.sign_in(first, "data1", "/approvals", groups=["operators", "data-team"])
    oidc_provider.sign_in(second, "data2", "/approvals", groups=["operators", "data-team"])
    oidc_provider.sign_in(outsider, "web1", "/approvals", groups=["operators", "web-team"])

    hooks = [
        asking("migrations", "migrate", approvers={"groups": ["data"], "count": 2}),
        asking("site", "site", approvers={"groups": ["web"]}),
        asking("nobody", "drop", approvers={"groups": ["dba"]}),
    ]
    steps = [bash(f"echo {word} >> done") for word in ("drop", "migrate 1", "migrate 2")]
    run = stack.launch(steps, {"tools": ["Bash"]}, hooks)
    done = run.workspace / "done"
    second.goto(f"/runs/{run.id}")
    one, two, other = (page.locator(".approval.pending") for page in pages)

    expect(one.get_by_text("waiting for you")).to_be_visible()
    expect(first.locator("#waiting-count")).to_have_text("1")
    expect(other).to_contain_text("Only people in data can approve this.")
    expect(other.get_by_role("button", name="Approve", exact=True)).to_be_disabled()
    expect(other.get_by_role("button", name="Reject")).to_be_disabled()
    expect(outsider.locator("#waiting-count")).to_be_hidden()
    [question] = run.questions()
    by_admin = stack.api.post(f"/approvals/{question['id']}", json={"answer": "approve"})
    assert by_admin.status_code == 403

    two.get_by_label("Note for the agent").fill("Half a thought")
    one.get_by_label("Note for the agent").fill("Backup is there.")
    press(one, "Approve")
    expect(one).to_contain_text("You have approved this.")
    expect(first.locator("#waiting-count")).to_be_hidden()
    for card in (one, two, other):
        expect(card).to_contain_text("Signed by data1. Still needed: 1 of data2.")
    expect(two.get_by_label("Note for the agent")).to_have_value("Half a thought")
    assert (run.get()["state"], done.exists()) == ("waiting", False)
    press(two, "Approve")
    expect(outsider.get_by_text("Approved by data1, data2")).to_be_visible()

    # The edit gets past the first hook, whose approvers sign again, and brings in another.
    for card in (one, two):
        expect(card).to_contain_text("migrate 2")
    assert done.read_text() == "migrate 1\n"
    press(one, "Approve")
    expect(two).to_contain_text("Signed by data1.")
    two.get_by_text("Edit the input").click()
    two.get_by_label("command", exact=True).fill("echo site 2 >> done")
    press(two, "Approve edited input")
    expect(other).to_contain_text("needs 1 person from web")
    expect(other).to_contain_text("Still needed: 2 of data1, data2.")
    press(other, "Approve")
    expect(two).to_contain_text("Signed by web1.")

    # An edit that raises nothing new has its editor's signature.
    two.get_by_text("Edit the input").click()
    two.get_by_label("command", exact=True).fill("echo 3 >> done")
    press(two, "Approve edited input")
    for card in (one, other):
        expect(card).to_contain_text("Signed by data2.")
    press(other, "Approve")
    expect(one).to_contain_text("Signed by web1.")
    assert done.read_text() == "migrate 1\n"
    press(one, "Approve")

    run.wait("succeeded")
    assert done.read_text() == "migrate 1\n3\n"
    assert [each["data"]["signers"] for each in run.events("decision")] == [
        None,
        ["data1", "data2"],
        ["data2", "web1", "data1"],
    ]
    assert "needs 1 person from dba, but nobody can approve" in run.denials()[0]["reason"]
    assert "Backup is there." in run.told()

    audit = tmp_path / "audit.jsonl"
    audit.write_text(stack.output("audit", "export"))
    assert stack.output("audit", "verify", str(audit)).startswith("Whole and unchanged")
    entries = list(map(json.loads, audit.read_text().splitlines()))
    by_provider = [each["person"] for each in entries if each.get("method") == "provider"]
    assert by_provider == ["data1", "data2", "web1"]
    signers = [each["person"] for each in entries if each["kind"] == "signature"]
    assert (signers[:3], signers[-3:]) == (["data1", "data2", "data1"], ["data2", "web1", "data1"])
