"""What an approval card shows."""

from django import template

from dashboard.approvals.form import agent_questions, edit_fields
from dashboard.runs import supervision
from dashboard.ui.rendering import inputs
from sessions.models import Approval, HistoryEntry

register = template.Library()
register.filter(agent_questions)
register.filter(edit_fields)
register.filter(supervision.headline)
register.filter(supervision.waits_for)
register.simple_tag(inputs.exact)
register.simple_tag(inputs.rewrite)


@register.filter
def answers(approval: Approval) -> list[tuple[str, str]]:
    """The history holds them masked, and the row only sealed."""
    entry = HistoryEntry.objects.filter(approval=approval).first()
    return list((entry.answers or {}).items()) if entry else []
