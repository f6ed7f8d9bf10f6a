"""Answering a run's questions, and standing approvals."""

import json
from contextlib import suppress
from typing import Any, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from hooks_registry.calls import essence, same_input
from hooks_registry.errors import Conflict, Forbidden, Invalid, NotFound
from hooks_registry.models import Actor
from hooks_registry.registry.schema import Schema, Text
from sessions.base.encryption import seal
from sessions.configuration.secrets import current_masker
from sessions.models import Approval, HistoryEntry, Run, StandingApproval
from sessions.record.events import StandingChanged
from sessions.record.journal import append_event, hold_run
from sessions.runs import authority
from sessions.runs.approvals import lifecycle, signatures
from sessions.runs.approvals.history import change_mode

Status = Approval.Status
_STATUSES = {"approve": Status.APPROVED, "reject": Status.REJECTED, "stop": Status.STOPPED}
_TOO_LATE = {
    Status.APPROVED: "{} has already approved this.",
    Status.REJECTED: "{} has already rejected this.",
    Status.STOPPED: "{} has already stopped the turn.",
    Status.EXPIRED: "This question has expired, so the call was denied.",
    Status.WITHDRAWN: "The turn ended before anyone answered, so the call was not run.",
}
_EVERY_CALL = {
    False: "Every call that {} asks about, whatever its input",
    True: "Every call that {} cannot judge, even one that it would deny if written plainly",
}


class ApprovalAnswer(Schema):
    answer: Literal["approve", "reject", "stop"]
    note: Text = Field("", description="The model reads it. It can answer the agent's question.")
    tool_input: dict[str, Any] | None = Field(
        None, description="An edited input to approve. It goes through the chain again."
    )
    scope: Literal["once", "call", "hook"] = Field(
        "once", description="Also approve this same call, or one hook's questions, from now on."
    )
    hook: str | None = Field(None, description="For the scope `hook`, where several hooks ask.")
    answers: dict[str, Text] | None = Field(None, description="To the agent's questions, by text.")
    mode: Literal["guided", "interactive"] | None = Field(
        None, description="To run a plan in. Guided, unless the run or spec is interactive."
    )


def pending_approvals(*, viewer: Actor, run_id: UUID | None = None) -> QuerySet[Approval]:
    """Oldest first. Those of all runs that the person sees, unless one is named."""
    seen = Approval.objects.visible_to(viewer)
    pending = seen.filter(status=Status.PENDING).order_by("created_at")
    return pending.filter(run_id=run_id) if run_id else pending


def pending_approval_ids(*, run: Run) -> list[UUID]:
    return list(
        run.approvals.filter(status=Status.PENDING)
        .order_by("created_at")
        .values_list("id", flat=True)
    )


def list_standing_approvals(*, run: Run) -> QuerySet[StandingApproval]:
    """Those that have not been revoked."""
    return run.standing_approvals.filter(revoked_at=None).order_by("id")


def get_approval(*, approval_id: UUID | str, viewer: Actor) -> Approval:
    with suppress(ValueError, Approval.DoesNotExist):
        seen = Approval.objects.visible_to(viewer)
        return seen.select_related("run__spec").get(id=UUID(str(approval_id)))
    raise NotFound(f"There is no question {approval_id}.")


@transaction.atomic
def answer_approval(
    *, approval_id: UUID | str, answer: ApprovalAnswer, author: Actor, by_token: bool = False
) -> Approval:
    """Answers a pending approval, which stays so while it needs more signatures.

    Answers take turns on the run's lock, and one that comes too late gets a `Conflict`.
    """
    approval = get_approval(approval_id=approval_id, viewer=author)
    run = hold_run(approval.run_id)
    approval.refresh_from_db()
    approving = answer.answer == "approve"
    if why := signatures.why_not_answer(approval, author, approving=approving):
        raise Forbidden(why)
    # The agent works on its person's machine, and may have found any token that they keep there.
    if approving and by_token and run.is_clients and run.author_id == author.pk:
        raise Forbidden(
            "A token cannot approve a call of its own person's session, since the agent could "
            "have sent it. Approve it in a browser."
        )
    status = Status(approval.status)
    ending = run.is_live and (run.cancelled_by or run.interrupted_by)
    if status == Status.PENDING and (ending or approval.deadline <= timezone.now()):
        status = Status.WITHDRAWN if ending else Status.EXPIRED
    if status == Status.WITHDRAWN and approval.kind == "push":
        raise Conflict("The push was called off before anyone answered, so nothing was pushed.")
    if status != Status.PENDING:
        raise Conflict(_TOO_LATE[status].format(approval.answered_by))

    edit = _edit(approval, answer) if approving else None
    answers = _answers(approval, answer) if approving and approval.kind == "question" else None
    note = "" if answers and not answer.answers else answer.note.strip()
    masker = current_masker()
    if approving and approval.needs and edit is None:
        if answer.scope != "once":
            raise Invalid.field("scope", "Named approvers approve each call by itself.")
        if signatures.has_signed_early(approval, author):
            raise Conflict("You have already approved this. It waits for someone else.")
        if not lifecycle.sign(approval, author, masker.text(note)):
            return approval
    lifecycle.close_approval(
        approval,
        _STATUSES[answer.answer],
        masker.value(answers),
        answered_by=author,
        note=masker.text(note),
        edited_input=masker.value(edit),
        sealed_reply=seal(json.dumps({"note": note, "new_input": edit, "answers": answers})),
    )
    if approving and approval.kind == "plan":
        mode = answer.mode or mode_after_plan(run)
        if why := authority.why_not_mode(run, mode, author, by_plan=True):
            raise Forbidden(why)
        change_mode(run, mode, author)
    if approving and answer.scope != "once":
        _let_stand(run, approval, answer, author)
    lifecycle.follow_questions(run)
    return approval


def mode_after_plan(run: Run) -> str:
    stepping = "interactive" in (run.mode, run.latest_attempt().spec_body["mode"])
    return "interactive" if stepping else "guided"


def _edit(approval: Approval, answer: ApprovalAnswer) -> dict[str, Any] | None:
    edit = answer.tool_input
    if edit is None or same_input(edit, approval.tool_input):
        return None
    if approval.kind != "call":
        raise Invalid.field("tool_input", "Only a tool call's input can be edited.")
    if answer.scope != "once":
        raise Invalid.field("scope", "An edited call can be approved only once.")
    for name, value in edit.items():
        shown = approval.tool_input.get(name)
        if value != shown and "[secret:" in json.dumps(value) and "[secret:" in json.dumps(shown):
            raise Invalid.field(
                f"tool_input.{name}",
                "This holds a masked secret, which an edit would replace with its mask. Remove "
                "the mask, or leave this field as it was.",
            )
    return edit


def _answers(approval: Approval, answer: ApprovalAnswer) -> dict[str, str]:
    asked = [str(question.get("question")) for question in approval.tool_input.get("questions", [])]
    given = answer.answers or dict.fromkeys(asked, answer.note)
    for question in asked:
        if not given.get(question, "").strip():
            raise Invalid.field("answers", f"Answer this too: {question}")
    return {question: given[question].strip() for question in asked}


def standing_scopes(approval: Approval) -> dict[tuple[str, str | None], str]:
    """What could be approved for the rest of the run, spelled out, by scope and hook."""
    if approval.needs:
        return {}
    if approval.kind == "network":
        return {("call", None): f"Every request to {approval.tool_input.get('host')}"}
    if approval.kind != "call":
        return {}
    shown = json.dumps(essence(approval.tool_name, approval.tool_input), ensure_ascii=False)
    shown = shown if len(shown) <= 200 else f"{shown[:200]}…"
    same_call = f"{approval.tool_name} with exactly this input, from the same agent and folder"
    return {("call", None): f"{same_call}: {shown}"} | {
        ("hook", ask["hook"]): _EVERY_CALL[bool(ask.get("unsure"))].format(ask["hook"])
        for ask in approval.asks
        # To stop the step gate's questions is to switch mode, which every page then shows.
        if ask["hook"] not in (None, "step")
        and not authority.hides_otherwise(approval.run, ask["hook"])
    }


def _let_stand(run: Run, approval: Approval, answer: ApprovalAnswer, author: Actor) -> None:
    scopes = standing_scopes(approval)
    hooks = [hook for scope, hook in scopes if scope == "hook"]
    hook = None if answer.scope == "call" else answer.hook or (hooks[0] if len(hooks) == 1 else "")
    if (answer.scope, hook) not in scopes:
        choice = f"Name one of these hooks: {', '.join(map(str, hooks))}."
        raise Invalid.field("scope", choice if hooks else "This can be approved only once.")
    askers = [a for a in approval.askers if not hook or a.startswith(f"{hook}@")]
    if why := authority.why_not_stand(run, askers, author):
        raise Forbidden(why)
    standing = StandingApproval.objects.create(
        run=run,
        call_digest="" if hook else approval.call_digest,
        askers=askers,
        description=scopes[answer.scope, hook],
        author=author,
    )
    _announce(standing, author)
    for other in pending_approvals(viewer=author).filter(run=run, deadline__gt=timezone.now()):
        if covering := lifecycle.covering(other):
            lifecycle.close_by_standing(other, covering)


@transaction.atomic
def revoke_standing_approval(*, run: Run, standing_id: int, author: Actor) -> None:
    authority.require_launch(run.spec, author)
    hold_run(run.id)
    standing = run.standing_approvals.filter(id=standing_id).first()
    if standing is None:
        raise NotFound("This run has no such standing approval.")
    if standing.revoked_by is not None:
        raise Conflict(f"{standing.revoked_by} has already revoked this.")
    standing.revoked_by, standing.revoked_at = author, timezone.now()
    standing.save()
    _announce(standing, author)


def _announce(standing: StandingApproval, author: Actor) -> None:
    change = StandingChanged(
        id=standing.pk,
        description=standing.description,
        by=str(author),
        revoked=standing.revoked_at is not None,
    )
    append_event(standing.run_id, change)
    HistoryEntry.objects.create(
        run_id=standing.run_id,
        person=author,
        answer=HistoryEntry.Answer.REVOKED if change.revoked else HistoryEntry.Answer.STANDING,
        detail=standing.description,
    )
