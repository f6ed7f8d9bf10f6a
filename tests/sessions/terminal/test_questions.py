"""A client's questions in Approvals, and its claims that a person approved."""

import json
from dataclasses import replace

import pytest
from django.utils import timezone

from hooks_registry.decisions import Reply
from hooks_registry.guard import answered
from sessions.agent.remote.client import Refused
from sessions.audit.exporting import export_lines, public_key
from sessions.audit.verifying import Verification
from sessions.models import Approval, Decision
from sessions.runs.approvals.answering import ApprovalAnswer, answer_approval
from sessions.upkeep.remasking import mask_earlier_records
from sessions.upkeep.run_deletion import delete_run
from tests.sessions.terminal.conftest import NO_PUSH, Laptop

APPROVED = {"verdict": "allow", "source": "person", "answered_by": "admin"}


def approve(question_id, laptop, **more):
    answer = ApprovalAnswer(answer="approve", **more)
    answer_approval(approval_id=question_id, answer=answer, author=laptop.person)


def test_named_approvers_sign_in_the_dashboard_and_cannot_be_claimed(work, ann, send):
    bob, cat = Laptop("bob"), Laptop("cat")
    send("PUT", "/groups/release", {"members": ["bob", "cat"]})
    work(NO_PUSH | {"approvers": {"groups": ["release"], "count": 2}})
    terminal = ann.open()
    for claim in (APPROVED, {"verdict": "allow"}, {}):
        with pytest.raises(Refused, match="needs an approval in the dashboard"):
            terminal.call("make deploy", **claim)

    question = terminal.judge("make deploy")
    ann.wire.to_lose = 1
    question_id, state = terminal.ask(question)
    assert (state.answer, state.waits_for) == (None, "2 people from release")
    assert [each["id"] for each in send("GET", "/approvals")["items"]] == [str(question_id)]
    approve(question_id, bob, tool_input={"command": "make deploy ENV=test"})
    edit = terminal.session.question(question_id).reply(question)
    assert edit.new_input == {"command": "make deploy ENV=test"}
    with pytest.raises(Refused, match="needs an approval in the dashboard"):
        terminal.store(question, **APPROVED)

    edited = replace(question.call, tool_input=edit.new_input)
    again = replace(question, call=edited, first_signature=edit)
    question_id, state = terminal.ask(again)
    assert state.answer is None
    approve(question_id, cat)
    assert terminal.session.question(question_id).signers == ["bob", "cat"]
    with pytest.raises(Refused):
        terminal.store(question, **APPROVED)
    terminal.store(again, **APPROVED)
    allowed = Decision.objects.filter(verdict="allow")
    assert allowed.values_list("answered_by", "signers").get() == ("cat", ["bob", "cat"])
    assert terminal.run.state == "running"


def test_without_self_approval_another_person_answers_and_no_secret_comes_back(work, ann, send):
    secret, bob = "tok-4f9a1c7e55d2", Laptop("bob")
    send("PUT", "/secrets/TOKEN", {"value": secret})
    work(self_approval=False)
    terminal = ann.open()
    with pytest.raises(Refused, match="needs an approval in the dashboard"):
        terminal.call("make deploy")

    question = terminal.judge("make deploy")
    question_id, state = terminal.ask(question)
    assert state.waits_for == "another person"
    approve(question_id, bob, note=f"Use {secret}.")
    assert terminal.session.question(question_id).note == "Use [secret:TOKEN]."
    terminal.store(question, **APPROVED)
    assert Decision.objects.latest("id").answered_by == "bob"

    question_id, _ = terminal.ask(terminal.judge("make deploy"))
    approve(question_id, bob, tool_input={"command": f"make deploy KEY={secret}"})
    assert terminal.session.question(question_id).answer == "unanswerable"
    assert secret not in "".join(ann.wire.answers)


def test_a_question_expires_whether_or_not_its_client_polls(work, ann):
    work()
    terminal = ann.open()
    polled, forgotten = (terminal.ask(terminal.judge("make deploy"))[0] for _ in range(2))
    Approval.objects.update(deadline=timezone.now())
    assert terminal.session.question(polled).answer == "expired"
    terminal.session.send()
    assert (Approval.objects.get(id=forgotten).status, terminal.run.state) == ("expired", "running")


def verified_audit():
    lines = [line.encode() for line in export_lines()]
    assert list(Verification([public_key()]).faults(lines)) == []
    return [json.loads(line) for line in lines]


@pytest.mark.django_db(transaction=True)
def test_answers_at_the_own_prompt_are_in_the_history_and_the_audit(
    work, ann, admin, send, signed_in
):
    bob, later_secret = Laptop("bob"), "tok-4f9a1c7e55d2"
    work()
    terminal = ann.open()
    for command, reply in {
        f"make deploy KEY={later_secret}": Reply("approve", by="ann"),
        "make deploy ENV=live": Reply("reject", "Not today.", by="ann"),
        "make deploy ENV=ci": Reply("unanswerable", "Claude Code could ask nobody."),
    }.items():
        question = terminal.call(command)
        terminal.store(answered(question, reply), question=question)
    question = terminal.judge("make deploy")
    approve(terminal.ask(question)[0], bob)
    terminal.store(question, **APPROVED, question=question)

    def history():
        entries = reversed(send("GET", "/approval-history")["items"])
        return [(e["person"], e["answer"], e["tool_input"]["command"], e["note"]) for e in entries]

    assert history() == [
        ("ann", "approved", f"make deploy KEY={later_secret}", ""),
        ("ann", "rejected", "make deploy ENV=live", "Not today."),
        ("bob", "approved", "make deploy", ""),
    ]
    assert "Not today." in signed_in.get("/approvals/history").text
    people = [line["person"] for line in verified_audit() if line["kind"] == "approval"]
    assert people == ["ann", "ann", "bob"]

    send("POST", f"/runs/{terminal.run.id}/cancel")
    send("PUT", "/secrets/TOKEN", {"value": later_secret})
    mask_earlier_records()
    assert history()[0][2] == "make deploy KEY=[secret:TOKEN]"
    assert later_secret not in str(verified_audit())
    delete_run(run_id=terminal.run.id, author=admin)
    assert "make deploy ENV" not in str(verified_audit())
