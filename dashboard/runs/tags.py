"""What the Runs, Run and Denials pages show of runs and calls."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.runs.entries import card_id
from dashboard.ui.rendering import inputs
from dashboard.ui.rendering.characters import visible
from dashboard.ui.rendering.markdown import markdown
from hooks_registry.builtins import RESERVED_NAMES
from hooks_registry.facts.tools import (
    ASK_A_PERSON,
    AWAIT_COMMAND,
    NETWORK_ACCESS,
    PRESENT_PLAN,
    PUSH_BRANCH,
    STOP_COMMAND,
)
from sessions.configuration.secrets import masked_for_showing
from sessions.record.terminal_codes import without_terminal_codes
from sessions.runs import authority
from sessions.runs.attachments import LIMITS, MAX_BYTES, MAX_FILES

if TYPE_CHECKING:
    from sessions.models import Decision, Run

register = template.Library()
register.filter(visible)
register.filter(markdown)
register.simple_tag(inputs.subject)
register.simple_tag(inputs.shape)

MODES = {
    "autonomous": "Nobody is asked: a call that needs approval is denied.",
    "guided": "A person is asked when a hook, or Otherwise, says so.",
    "interactive": "A person is asked about every call.",
    "plan": "The agent may only read, and write its plan files.",
}


_TOOL_ICONS = {
    "Agent": "agent",
    **dict.fromkeys(("Bash", AWAIT_COMMAND, STOP_COMMAND), "terminal"),
    **dict.fromkeys(("Read", "Write", "Edit", "NotebookEdit"), "file"),
    **dict.fromkeys(("Glob", "Grep", "WebSearch"), "search"),
    "WebFetch": "globe",
    "TodoWrite": "check",
    NETWORK_ACCESS: "globe",
    ASK_A_PERSON: "info",
    PRESENT_PLAN: "file",
    PUSH_BRANCH: "up",
}
_TOOL_TITLES = {
    NETWORK_ACCESS: "Network",
    ASK_A_PERSON: "Question",
    PRESENT_PLAN: "Plan",
    AWAIT_COMMAND: "Await command",
    STOP_COMMAND: "Stop command",
}
_DECIDERS = {
    "otherwise": "the spec's default",
    "person": "a person",
    "expiry": "expiry",
    "cli": "the agent's CLI",
    "sandbox": "the sandbox",
}


@register.filter
def tool_icon(tool: str) -> str:
    return _TOOL_ICONS.get(tool, "hook")


@register.filter
def tool_title(tool: str) -> str:
    return _TOOL_TITLES.get(tool, tool)


@register.filter
def denied(decision: "Decision") -> str:
    """The word for a denial. The sandbox can refuse a part of a command that otherwise ran."""
    in_part = decision.source == "sandbox" and decision.tool_name != NETWORK_ACCESS
    if in_part and decision.tool_use_id:
        return "Partly refused"
    return "Refused" if decision.source == "cli" else "Denied"


@register.filter
def entries_of(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """In a template, `mapping.items` could mean a key named "items"."""
    return list(mapping.items())


@register.filter
def decider(source: str) -> str:
    """Who decided, where no hook did."""
    return _DECIDERS.get(source, "Hookboard")


@register.filter
def is_built_in(hook: str) -> bool:
    return hook in RESERVED_NAMES


@register.filter
def within(text: str, workspace: str) -> SafeString:
    """Like `visible`, but abbreviates the workspace's path to the word "workspace"."""
    if not (workspace and text.startswith(f"{workspace}/")):
        return visible(text)
    rest = visible(text.removeprefix(workspace))
    return format_html('<abbr class="folder" title="{}">workspace</abbr>{}', workspace, rest)


@register.filter
def card_url(decision: "Decision") -> str:
    page = reverse("run", args=[decision.run_id])
    return f"{page}?at={decision.seq}#{card_id(decision.tool_use_id, decision.seq)}"


@register.filter
def elapsed(duration: timedelta) -> str:
    minutes, seconds = divmod(int(duration.total_seconds()), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes}m"
    return f"{minutes}m {seconds}s" if minutes else f"{seconds}s"


@register.filter
def milliseconds(count: int) -> str:
    if count >= 60_000:
        return elapsed(timedelta(milliseconds=count))
    return f"{count / 1000:.1f}s" if count >= 1000 else f"{count}ms"


@register.filter
def dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


register.filter(without_terminal_codes)


@register.filter
def as_text(value: Any) -> str:
    """A hook's setting, on one line."""
    if isinstance(value, list):
        return ", ".join(map(inputs.as_text, value))
    return inputs.as_text(value)


register.filter("masked", masked_for_showing)
register.filter("launch_refusal", authority.why_not_launch)


@register.simple_tag(takes_context=True)
def mode_refusal(context: Any, run: "Run", mode: str) -> str | None:
    if not (user := context.get("user")):
        return None
    return (
        "Only an operator or an admin can do this."
        if user.role == "viewer"
        else authority.why_not_launch(run.spec, user) or authority.why_not_mode(run, mode, user)
    )


@register.inclusion_tag("runs/attachments.html")
def attachments_field() -> dict[str, Any]:
    return {"limits": LIMITS, "max_files": MAX_FILES, "max_bytes": MAX_BYTES}
