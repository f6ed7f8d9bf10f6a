"""What the person who reads a run's page may do there. The services decide the same."""

from typing import Any

from django import template

from sessions.models import Approval, Run
from sessions.runs import authority
from sessions.runs.approvals.answering import mode_after_plan, standing_scopes

register = template.Library()

_ONLY_READS = "Only an operator or an admin can do this."


@register.simple_tag(takes_context=True)
def mode_refusal(context: Any, run: Run, mode: str) -> str | None:
    if not (user := context.get("user")):
        return None
    return _ONLY_READS if user.role == "viewer" else authority.why_not_mode(run, mode, user)


@register.simple_tag(takes_context=True)
def approval_refusal(context: Any, approval: Approval) -> str | None:
    if not (user := context.get("user")):
        return None
    if user.role == "viewer":
        return "Waiting for an operator or an admin to answer."
    return authority.why_not_approve(approval, user)


@register.simple_tag(takes_context=True)
def standing_choices(context: Any, approval: Approval) -> list[tuple[str, str]]:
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
def plan_modes(context: Any, approval: Approval) -> dict[str, Any]:
    user = context.get("user")
    fixed = user and authority.why_not_mode(approval.run, "guided", user, by_plan=True)
    return {"usual": mode_after_plan(approval.run), "fixed": fixed}
