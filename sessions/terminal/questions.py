"""A client's questions for the dashboard. They are the same approvals as a worker's."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from hooks_registry.calls import Call, changed_fields, same_input
from hooks_registry.decisions import ChainDecision
from hooks_registry.errors import Conflict, NotFound
from hooks_registry.facts.tools import ASK_A_PERSON
from hooks_registry.models import Actor
from hooks_registry.record.records import DecisionRecord
from sessions.agent.remote import wire
from sessions.configuration.secrets import current_masker
from sessions.models import Approval, Attempt, HistoryEntry, Run
from sessions.runs.approvals import lifecycle, signatures
from sessions.runs.approvals.questions import approval_for, reply_to
from sessions.runs.authority import forbids_self_approval
from sessions.terminal import untrusted
from sessions.terminal.liveness import hold_session
from sessions.terminal.verdicts import asking_step

Status = Approval.Status
MAX_OPEN = 50
_STATUSES = {"allow": Status.APPROVED, "deny": Status.REJECTED, "stop": Status.STOPPED}
_EDIT_HOLDS_A_SECRET = "The approver's edit holds a stored secret, which never leaves the server."


@transaction.atomic
def ask(*, session_id: UUID, question: wire.NewQuestion, person: Actor) -> wire.QuestionState:
    untrusted.check_question(question)
    attempt = hold_session(session_id, person).attempt
    run = attempt.run
    if known := Approval.objects.filter(id=question.id).first():
        if known.run_id != run.id:
            raise Conflict("This id belongs to another question. Make a new one.")
        return _state(known)
    masker = current_masker()
    approval = approval_for(_pending(question, attempt), attempt, masker)
    approval.id, approval.run = question.id, run
    shown = untrusted.masked(question.model_copy(update={"tool_input": {}}), masker)
    approval.tool_name, approval.tool_use_id = shown.tool_name, shown.tool_use_id
    approval.agent_type = shown.agent_type
    if why := _why_unanswerable(approval):
        return wire.QuestionState(deadline=approval.deadline, answer="unanswerable", note=why)
    edit = _edit_behind(approval) if question.after_edit and approval.needs else None
    editor, note = (edit.answered_by, edit.note) if edit else (None, "")
    lifecycle.open_approval(run, approval, editor, note)
    return _state(approval)


def question_state(*, session_id: UUID, question_id: UUID, person: Actor) -> wire.QuestionState:
    """Clients poll this, so it takes no lock until the question is overdue."""
    approval = _own(session_id, question_id, person)
    if approval.status == Status.PENDING and approval.deadline <= timezone.now():
        return _closed(session_id, approval, Status.EXPIRED, person)
    return _state(approval)


def withdraw(*, session_id: UUID, question_id: UUID, person: Actor) -> wire.QuestionState:
    return _closed(session_id, _own(session_id, question_id, person), Status.WITHDRAWN, person)


def expire_questions(run: Run) -> None:
    """For those that the client has stopped polling. The caller holds the run."""
    for approval in run.approvals.filter(status=Status.PENDING, deadline__lte=timezone.now()):
        lifecycle.close_approval(approval, Status.EXPIRED)
    lifecycle.follow_questions(run)


def keep_own_answer(record: DecisionRecord, run: Run) -> None:
    """Adds an answer from the person's own prompt or program to the history of approvals.

    It was never open here, so it makes no event and notifies nobody. `record` is masked.
    """
    asked, status = record.asked, _STATUSES.get(record.verdict)
    if not (asked and status and record.source == "person" and record.answered_by):
        return
    call = {"tool_use_id": record.tool_use_id or "", "tool_name": record.tool_name}
    # To answer the agent's question approves nothing.
    if record.tool_name == ASK_A_PERSON or run.approvals.filter(**call).exists():
        return
    asks = {
        step.hook: {"hook": step.hook, "version": step.version, "reason": step.reason}
        for step in record.steps[: asked.steps]
        if step.verdict == "ask" and not step.observe
    }
    now, approved = timezone.now(), status == Status.APPROVED
    edited = approved and not same_input(asked.tool_input, record.tool_input)
    approval = run.approvals.create(
        **call,
        tool_input=asked.tool_input,
        edited_input=record.tool_input if edited else None,
        agent_type=record.agent_type or "",
        cwd=record.cwd,
        asks=[*asks.values()] or [{"hook": None, "version": None, "reason": ""}],
        deadline=now,
        status=status,
        answered_by=run.author,
        answered_at=now,
        note=record.reason if approved else record.reason.partition(" Their note: ")[2],
    )
    HistoryEntry.objects.create(run=run, person=run.author, answer=status.value, approval=approval)


def _pending(question: wire.NewQuestion, attempt: Attempt) -> ChainDecision:
    call = Call(
        question.tool_name,
        question.tool_input,
        question.cwd,
        tool_use_id=question.tool_use_id,
        agent_type=question.agent_type or None,
    )
    asks = tuple(
        asking_step(attempt, each.hook, each.reason, each.unsure)
        for each in question.asks
        if each.hook
    )
    return ChainDecision(call, call.tool_input, "ask", question.asks[0].reason, asks=asks)


def _why_unanswerable(approval: Approval) -> str | None:
    run = approval.run
    if run.cancelled_by:
        return f"{run.cancelled_by} cancelled this run in the dashboard."
    if run.approvals.filter(status=Status.PENDING).count() >= MAX_OPEN:
        return f"This session has {MAX_OPEN} open questions already."
    return signatures.why_unanswerable(approval)


def _edit_behind(approval: Approval) -> Approval | None:
    """The approval whose edit is this very input. Its editor need not sign a second time."""
    of_call = approval.run.approvals.filter(tool_use_id=approval.tool_use_id)
    last = of_call.order_by("created_at").last()
    if last is None or last.status != Status.APPROVED or last.edited_input != approval.tool_input:
        return None
    seen = (last.tool_name, last.cwd) == (approval.tool_name, approval.cwd)
    return last if seen and all(each in last.asks for each in approval.asks) else None


def _own(session_id: UUID, question_id: UUID, person: Actor) -> Approval:
    own = Approval.objects.filter(run__attempts__client=session_id, run__author=person)
    if (approval := own.filter(id=question_id).first()) is None:
        raise NotFound("Your session has no such question.")
    return approval


@transaction.atomic
def _closed(
    session_id: UUID, approval: Approval, status: Status, person: Actor
) -> wire.QuestionState:
    run = hold_session(session_id, person, closing=True).attempt.run
    approval.refresh_from_db()
    if approval.status == Status.PENDING:
        lifecycle.close_approval(approval, status)
        lifecycle.follow_questions(run)
    return _state(approval)


def _state(approval: Approval) -> wire.QuestionState:
    """Gives back nothing that the client sent, since the masks in it would give secrets away."""
    deadline, shown = approval.deadline, approval.tool_input
    if approval.status == Status.PENDING:
        return wire.QuestionState(deadline=deadline, answer=None, waits_for=_waits_for(approval))
    as_shown = ChainDecision(Call(approval.tool_name, shown, approval.cwd), shown, "ask")
    reply, masker = reply_to(approval, as_shown, shown), current_masker()
    typed = shown if reply.new_input is None else reply.new_input
    changed = {name: typed[name] for name in changed_fields(shown, typed) if name in typed}
    if masker.value(changed) != changed:
        note = _EDIT_HOLDS_A_SECRET
        return wire.QuestionState(deadline=deadline, answer="unanswerable", note=note)
    return wire.QuestionState(
        deadline=deadline,
        answer=reply.answer,
        note=masker.text(reply.note),
        by=reply.by,
        changed=changed,
        removed=[name for name in shown if name not in typed],
        answers=[masker.text(answer) for answer in (reply.answers or {}).values()],
        standing=reply.standing,
        signed_for=sorted(reply.signed_for),
        signers=list(reply.signers),
    )


def _waits_for(approval: Approval) -> str:
    if named := [each.who for each in signatures.counts(approval) if each.missing]:
        return " and ".join(dict.fromkeys(named))
    return "another person" if forbids_self_approval(approval.run) else "a person"
