import re
from datetime import timedelta

import pytest
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from dashboard.runs import entries
from dashboard.runs.live import PageUpdates
from hooks_registry.registry.definitions import HookDefinition
from sessions.base.encryption import unseal_bytes
from sessions.configuration.hooks import create_hook
from sessions.models import Approval, Run, Spec, State
from sessions.record.store import RunStore
from sessions.runs.approvals.lifecycle import open_approval
from sessions.runs.endings import Ending
from sessions.runs.launching import Launch, launch_run
from sessions.worker.attempt.claim import Claim
from sessions.worker.attempt.inbox import take_messages
from sessions.worker.attempt.workspace import place_attachments
from tests.support.forms import entries_of, errors_of

TYPED = {"a.b": "\none\r\ntwo\nthree\r", "n": 1, "on": True, "list": ["1", 2], "none": None}


def ask(run, tool="mcp__db__save", tool_input=TYPED, parent=None, call=None):
    approval = Approval(
        run_id=run.id,
        cwd="/w",
        call_digest="digest",
        asks=[{"hook": "careful", "version": 2, "reason": "Look first."}],
        deadline=timezone.now() + timedelta(hours=1),
        **(call or run.request(tool, tool_input, parent)),
    )
    with transaction.atomic():
        open_approval(run.row, approval)
    return approval


def answer(client, approval, edits=(), **fields):
    sent = entries_of(client.get(f"/approvals/{approval.id}/card").text)
    # PostgreSQL keeps an object's keys in an order of its own, and the card follows that.
    typed, shown = list(approval.tool_input), list(Approval.objects.get(id=approval.id).tool_input)
    for position, text in dict(edits).items():
        sent[f"input-{approval.id}.{shown.index(typed[position])}"] = text
    response = client.post(
        f"/approvals/{approval.id}/answer", sent | {"answer": "approve"} | fields
    )
    approval.refresh_from_db()
    return response


def test_a_card_shows_the_whole_input_and_its_hidden_characters(signed_in, record):
    run = record()
    ask(run, "Bash", {"command": "echo <b>\n" * 20_000 + "the\u202eend"})
    for path in ("/approvals", run.url):
        page = signed_in.get(path).text
        assert 'the<span class="unseen">U+202E</span>end' in page
        assert ("<title>(1) " in page, "Look first." in page, "<b>" in page) == (True, True, False)


def test_the_inbox_filters_by_run_and_the_runs_page_says_what_waits(signed_in, record):
    one, other = record(), record()
    ask(one, "Bash", {"command": "make one"})
    ask(other, "Bash", {"command": "make other"})
    page = signed_in.get(f"/approvals?run={one.id}").text
    assert ("make one" in page, "make other" in page) == (True, False)
    assert signed_in.get("/approvals?run=nonsense").status_code == 400
    assert "Approve Bash: make other" in signed_in.get("/").text


def test_an_early_question_of_a_subagent_is_on_the_page(record, monkeypatch):
    monkeypatch.setattr(entries, "WINDOW", 2)
    run = record()
    approval = ask(run, parent=run.request("Agent", {})["tool_use_id"])
    for _ in range(5):
        run.say("Meanwhile")
    [agent] = [entry for entry in entries.opening(run.row, None) if entry.kind == "card"]
    assert agent.children[0].approvals == [approval]


@pytest.mark.parametrize(
    ("edits", "changed"),
    [
        ({}, None),
        ({1: "2", 2: "false"}, {"n": 2, "on": False}),
        ({0: "\r\none\r\ntwo\r\nthree\r\n4"}, {"a.b": "\none\r\ntwo\nthree\r4"}),
    ],
)
def test_an_edit_keeps_types_and_line_ends(signed_in, record, edits, changed):
    approval = ask(record())
    assert answer(signed_in, approval, edits).status_code == 200
    assert (approval.status, approval.edited_input) == ("approved", changed and TYPED | changed)


@pytest.mark.parametrize(
    ("edits", "told"),
    [({1: "many"}, "n: Write a number"), ({3: "a"}, "list: This must stay a list")],
)
def test_a_bad_edit_names_its_key_and_answers_nothing(signed_in, record, edits, told):
    approval = ask(record())
    assert told in answer(signed_in, approval, edits).json()["detail"]
    assert approval.status == "pending"


def test_the_loser_of_a_race_is_told_who_came_first(signed_in, record):
    run = record()
    approval = ask(run)
    answer(signed_in, approval, answer="reject", note="Not today.")
    late = answer(signed_in, approval)
    assert (late.status_code, late.json()["detail"]) == (409, "admin has already rejected this.")
    assert "Not today." in signed_in.get(run.url).text


def test_a_standing_approval_is_listed_until_it_is_revoked(signed_in, record):
    run = record()
    answer(signed_in, ask(run), scope="hook:careful")
    ask(run)
    revoke = f"{run.url}/revoke/{run.row.standing_approvals.get().id}"
    page = signed_in.get(run.url).text
    assert (revoke in page, "by admin's standing approval" in page) == (True, True)
    signed_in.post(revoke)
    assert revoke not in signed_in.get(run.url).text


def test_the_sandbox_refuses_a_part_of_a_call_and_a_host_has_a_card_of_its_own(signed_in, record):
    run = record()
    call = run.call("Bash", {"command": "touch /x"}, result="It ran")
    run.decide(call, verdict="deny", source="sandbox", reason="No /x.")
    host = {"tool_name": "SandboxNetworkAccess", "tool_input": {"host": "a.test"}}
    ask(run, call=host | {"tool_use_id": "n"})
    cards = [entry for entry in entries.opening(run.row, None) if entry.kind == "card"]
    assert [card.status for card in cards] == ["allowed", "pending"]
    page = signed_in.get(run.url).text
    for text in ("It ran", "Partly refused by the sandbox", "Allow a request to a.test?"):
        assert text in page


def test_the_checklist_is_the_main_agents_latest_allowed_list(record):
    run = record()
    for name, decision in [("Old", {}), ("Mine", {}), ("Theirs", {"agent_id": "a"})]:
        run.call("TodoWrite", {"todos": [{"content": name, "status": "completed"}]}, **decision)
    run.deny("TodoWrite", {"todos": []})
    tasks = PageUpdates(run.id, run.author).frame((0, 0))["slots"]["tasks"]
    assert ("Mine" in tasks, "1 of 1 done" in tasks) == (True, True)


def test_an_interrupt_needs_no_text_and_a_message_does(signed_in, record):
    run = record()
    assert signed_in.post(f"{run.url}/messages", {"text": " "}).status_code == 422
    signed_in.post(f"{run.url}/messages", {"text": "", "interrupt": "true"})
    assert run.row.interrupted_by == "admin"


def test_a_follow_up_offers_the_current_spec_only_when_it_differs(signed_in, record):
    run = record().end()
    assert "hooks-current" not in signed_in.get(run.url).text
    Spec.objects.update(body=run.row.spec.body | {"otherwise": "deny"})
    assert "hooks-current" in signed_in.get(run.url).text
    signed_in.post(f"{run.url}/messages", {"text": "Go on.", "hooks": "current"})
    page = signed_in.get(run.url).text
    assert "Attempt 2, with the current spec" in page
    assert "<dt>Otherwise</dt><dd>deny" in page


def test_run_again_fills_the_launch_page_and_refuses_a_mask(signed_in, record, admin):
    record()
    create_hook(definition=HookDefinition(name="log", kind="audit_log"), author=admin)
    launch = Launch.parse({"spec": "tidy", "prompt": "Use [secret:KEY].", "hooks": ["log"]})
    run = launch_run(launch=launch, author=admin)
    sent = entries_of(signed_in.get(f"/launch?again={run.id}").text)
    assert (sent["spec"], sent["prompt"], sent["hooks"]) == (["tidy"], [run.prompt], ["log"])
    assert "masked" in errors_of(signed_in.post("/launch", sent))["prompt"]
    signed_in.post("/launch", sent | {"prompt": "Use the key."})
    assert Run.objects.count() == 3


def test_run_again_offers_the_attachments_each_time(signed_in, record, admin, tmp_path):
    record()
    files = [{"name": name, "content": name.encode()} for name in ("a.txt", "b.txt")]
    run = launch_run(launch=Launch(spec="tidy", prompt="Read.", attachments=files), author=admin)
    for time in ("second", "third"):
        Run.objects.filter(id=run.id).update(workspace=str(tmp_path))
        run.refresh_from_db()
        place_attachments(RunStore(run.latest_attempt()))
        keep = entries_of(signed_in.get(f"/launch?again={run.id}").text)["keep"]
        sent = {"again": run.id, "spec": "tidy", "prompt": time, "keep": keep[-1]}
        signed_in.post("/launch", sent)
        run = Run.objects.get(prompt=time)
        [file] = run.messages.get().attachments.all()
        assert (file.name, unseal_bytes(bytes(file.sealed_content))) == ("b.txt", b"b.txt")
    run.messages.get().attachments.update(sealed_content=b"")
    assert "needs them:</strong> b.txt" in signed_in.get(f"/launch?again={run.id}").text


def test_an_approval_that_a_hook_then_denies_is_not_shown_as_a_success(signed_in, record):
    run = record()
    call = run.request("mcp__db__save", TYPED)
    approval = ask(run, call=call)
    answer(signed_in, approval, {1: "9"})
    run.decide(call, verdict="deny", hook="no-nines", answered_by="admin")
    for url in (run.url, reverse("approval_history")):
        page = signed_in.get(url).text
        assert "then denied by no-nines" in page
        assert not re.search("Edited and approved<(?!/option)", page)


def test_a_prompt_that_is_cancelled_unread_goes_with_no_follow_up(signed_in, record):
    run = record("Delete it all.", started=False)
    assert "not read yet" in signed_in.get(run.url).text
    signed_in.post(f"{run.url}/cancel")
    assert "</strong> when the run was cancelled" in signed_in.get(run.url).text
    signed_in.post(f"{run.url}/messages", {"text": "List it."})
    claim = Claim.take(run.row.latest_attempt().pk, "test")
    assert list(take_messages(claim).values()) == ["List it."]

    claim.end(Ending(State.FAILED))
    assert "goes with your follow-up" in signed_in.get(run.url).text
    seq = run.row.messages.latest("id").seq
    assert signed_in.post(f"{run.url}/messages/{seq}/withdraw").status_code == 200
    assert "goes with your follow-up" not in signed_in.get(run.url).text
    assert signed_in.post(f"{run.url}/messages/{seq}/withdraw").status_code == 409
    assert signed_in.post(f"{run.url}/messages/{10**30}/withdraw").status_code == 404
