from typing import TYPE_CHECKING, Any

from django import template

from sessions.workspaces.changes.services import get_changes, made_files

if TYPE_CHECKING:
    from sessions.models import Run

register = template.Library()


@register.inclusion_tag("changes/tabs.html")
def run_tabs(run: "Run", current: str) -> dict[str, Any]:
    changes = get_changes(run=run)
    return {
        "run": run,
        "current": current,
        "changed": changes.file_count if changes else 0,
        "made": made_files(run=run).count() if changes else 0,
    }
