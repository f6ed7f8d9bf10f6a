"""What an approval card shows."""

from typing import TYPE_CHECKING, Any

from django import template

from dashboard.approvals.form import agent_questions, edit_fields
from dashboard.ui.rendering import inputs
from sessions.configuration.groups import groups_of
from sessions.runs import authority
from sessions.runs.approvals import signatures
from sessions.runs.approvals.answering import mode_after_plan, standing_scopes
from sessions.runs.approvals.history import given_answers
from sessions.runs.approvals.inbox import Waiting, inbox_of, waiting
from sessions.workspaces.pushes.services import list_pushes

if TYPE_CHECKING:
    from sessions.models import Approval, Push, Run

register = template.Library()
register.filter(agent_questions)
register.filter(edit_fields)
register.filter("signature_counts", signatures.counts)
register.simple_tag(inputs.exact)
register.simple_tag(inputs.rewrite)


@register.filter
def headline(approval: "Approval") -> str:
    match approval.kind:
        case "plan":
            return "Review the plan"
        case "question":
            return "Answer the agent"
        case "push":
            return f"Push to {approval.tool_input.get('branch')}?"
        case "network":
            return f"Allow a request to {approval.tool_input.get('host')}?"
    return f"Approve {approval.tool_name}?"


@register.filter
def waits_for(approval: "Approval", workspace: str) -> str:
    if approval.kind != "call":
        return headline(approval)
    about = inputs.subject(approval.tool_name, approval.tool_input, workspace)
    return f"{approval.tool_name}: {about}"


@register.filter
def asked_push(approval: "Approval") -> "Push | None":
    return list_pushes(run=approval.run).filter(id=approval.tool_use_id).first()


@register.filter
def answers(approval: "Approval") -> list[tuple[str, str]]:
    return list(given_answers(approval=approval).items())


@register.simple_tag(takes_context=True)
def approval_refusal(context: Any, approval: "Approval") -> str | None:
    if not (user := context.get("user")):
        return None
    if user.role == "viewer":
        return "Waiting for an operator or an admin to answer."
    if why := signatures.why_not_answer(approval, user, approving=True):
        return why
    signed = signatures.has_signed_early(approval, user)
    return "You have approved this. It waits for someone else." if signed else None


@register.simple_tag(takes_context=True)
def may_reject(context: Any, approval: "Approval") -> bool:
    user = context.get("user")
    return not (user and signatures.why_not_answer(approval, user, approving=False))


@register.simple_tag(takes_context=True)
def approval_state(context: Any, approval: "Approval") -> Waiting | None:
    user = context.get("user")
    return waiting(approval, user, groups_of(user)) if user else None


@register.simple_tag(takes_context=True)
def waiting_for_me(context: Any, run: "Run") -> list["Approval"]:
    found = inbox_of(viewer=context["user"], run_id=run.id, brief=True)
    return [one.approval for one in found if one.mine]


@register.filter
def answerers(approval: "Approval") -> str:
    return ", ".join(signatures.signer_names(approval)) or str(approval.answered_by)


@register.simple_tag(takes_context=True)
def standing_choices(context: Any, approval: "Approval") -> list[tuple[str, str]]:
    """Each standing scope as the form spells it, with what it covers."""
    user = context.get("user")
    only_once = user and authority.why_not_stand(approval.run, approval.askers, user)
    found = standing_scopes(approval).items()
    return [
        (f"{scope}:{hook or ''}", covers)
        for (scope, hook), covers in found
        if hook or not only_once
    ]


@register.simple_tag(takes_context=True)
def plan_modes(context: Any, approval: "Approval") -> dict[str, Any]:
    user = context.get("user")
    fixed = user and authority.why_not_mode(approval.run, "guided", user, by_plan=True)
    return {"usual": mode_after_plan(approval.run), "fixed": fixed}
