"""Opening and closing a run's questions. Callers hold the run (`hold_run`)."""

from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from hooks_registry.facts.tools import NETWORK_ACCESS, PUSH_BRANCH
from hooks_registry.models import Actor
from sessions.models import DENYING, Approval, Decision, HistoryEntry, Run, StandingApproval, State
from sessions.record import signals
from sessions.record.events import Answered, ApprovalAsked, Signed, StateChanged
from sessions.record.journal import append_event, hold_run
from sessions.runs.approvals import signatures
from sessions.runs.authority import still_stands


def open_approval(
    run: Run, approval: Approval, editor: Actor | None = None, note: str = ""
) -> None:
    """`editor` approved this input, with `note`, when they made it from an earlier question's."""
    approval.save()
    if standing := covering(approval):
        close_by_standing(approval, standing)
        return
    append_event(
        run.id,
        ApprovalAsked(
            id=str(approval.id),
            kind=approval.kind,
            tool_use_id=approval.tool_use_id,
            tool_name=approval.tool_name,
            asks=approval.asks,
            deadline=approval.deadline.isoformat(),
            needs=approval.needs,
        ),
    )
    signs = editor and not signatures.why_not_answer(approval, editor, approving=True)
    if editor and signs and sign(approval, editor, note):
        close_approval(approval, Approval.Status.APPROVED, answered_by=editor, note=note)
        return
    follow_questions(run)
    signals.approval_opened.send(Approval, approval=approval)


def sign(approval: Approval, person: Actor, note: str) -> bool:
    """Adds a named approver's signature. True if that satisfies every hook."""
    approval.signatures.get_or_create(person=person, defaults={"note": note})
    progress = signatures.counts(approval)
    if signatures.is_satisfied(progress):
        counted = {name for each in progress for name in each.signed}
        approval.signatures.filter(person__username__in=counted).update(counted=True)
        return True
    so_far = "; ".join(f"{len(each.signed)} of {each.count} for {each.hook}" for each in progress)
    HistoryEntry.objects.create(
        run_id=approval.run_id,
        person=person,
        answer=HistoryEntry.Answer.SIGNED,
        detail=f"{approval.tool_name}: {so_far}",
    )
    signed = Signed(
        id=str(approval.id), tool_use_id=approval.tool_use_id, by=str(person), note=note
    )
    append_event(approval.run_id, signed)
    signals.approval_signed.send(Approval, approval=approval, person=person)
    return False


def close_approval(
    approval: Approval,
    status: Approval.Status,
    answers: dict[str, str] | None = None,
    **fields: Any,
) -> None:
    for name, value in {"status": status, "answered_at": timezone.now(), **fields}.items():
        setattr(approval, name, value)
    approval.save(update_fields=["status", "answered_at", *fields])
    HistoryEntry.objects.create(
        run_id=approval.run_id,
        person=approval.answered_by,
        answer=status.value,
        approval=approval,
        detail=approval.standing.description if approval.standing else "",
        answers=answers,
    )
    append_event(
        approval.run_id,
        Answered(
            id=str(approval.id),
            kind=approval.kind,
            tool_use_id=approval.tool_use_id,
            status=status.value,
            by=str(approval.answered_by) if approval.answered_by else None,
            note=approval.note,
            edited=approval.edited_input is not None,
            answers=answers,
            standing=approval.standing is not None,
            signers=signatures.signer_names(approval),
        ),
    )
    signals.approval_closed.send(Approval, approval=approval)


def withdraw_questions(run: Run) -> bool:
    """True if any was open."""
    pending = list(run.approvals.filter(status=Approval.Status.PENDING))
    for approval in pending:
        close_approval(approval, Approval.Status.WITHDRAWN)
    return bool(pending)


def expire_push_questions() -> None:
    """A worker expires the questions that it waits for, but none waits for a push's."""
    overdue = Approval.objects.filter(
        status=Approval.Status.PENDING, tool_name=PUSH_BRANCH, deadline__lte=timezone.now()
    )
    for run_id in list(overdue.values_list("run", flat=True)):
        with transaction.atomic():
            hold_run(run_id)
            for approval in overdue.filter(run=run_id):
                close_approval(approval, Approval.Status.EXPIRED)


def close_by_standing(approval: Approval, standing: StandingApproval) -> None:
    close_approval(
        approval, Approval.Status.APPROVED, standing=standing, answered_by=standing.author
    )


def covering(approval: Approval) -> StandingApproval | None:
    """One of the standing approvals that answer this question, if every asker is answered."""
    if approval.needs or approval.kind in ("plan", "question", "push"):
        return None
    in_force = StandingApproval.objects.filter(
        run_id=approval.run_id, revoked_at=None, call_digest__in=("", approval.call_digest)
    )
    by_asker = {asker: each for each in filter(still_stands, in_force) for asker in each.askers}
    answered = [by_asker.get(asker) for asker in approval.askers]
    return answered[0] if all(answered) else None


def follow_questions(run: Run) -> None:
    """A live run is waiting exactly while it has an open question."""
    if not run.is_live:
        return
    waiting = run.approvals.filter(status=Approval.Status.PENDING).exists()
    state = State.WAITING if waiting else State.RUNNING
    if run.state != state:
        run.state = state
        append_event(run.id, StateChanged(state=state.value), state=state)


@receiver(signals.decision_stored)
def _note_overruled_approvals(run: Run, decision: Decision, **_: Any) -> None:
    """Notes who denied a call that a person had approved."""
    whole_call = decision.source != "sandbox" and decision.tool_name != NETWORK_ACCESS
    if decision.verdict in DENYING and whole_call:
        by = {"person": decision.answered_by, "hook": decision.hook}.get(decision.source)
        run.approvals.filter(
            status=Approval.Status.APPROVED,
            tool_use_id=decision.tool_use_id,
            tool_name=decision.tool_name,
        ).update(denied_by=by or "Hookboard")
