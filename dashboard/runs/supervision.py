"""What a person needs in order to steer a run."""

from typing import Any

from dashboard.ui.rendering.inputs import subject
from hooks_registry.models import Hook
from sessions.models import Approval, Attempt, Run
from sessions.runs.approvals.answering import pending_approvals


def headline(approval: Approval) -> str:
    match approval.kind:
        case "plan":
            return "Review the plan"
        case "question":
            return "Answer the agent"
        case "network":
            return f"Allow a request to {approval.tool_input.get('host')}?"
    return f"Approve {approval.tool_name}?"


def waits_for(approval: Approval, workspace: str) -> str:
    if approval.kind != "call":
        return headline(approval)
    return f"{approval.tool_name}: {subject(approval.tool_name, approval.tool_input, workspace)}"


def open_questions() -> list[dict[str, str]]:
    """For notifications, which can show on a locked screen and so hold no input."""
    rows = pending_approvals().values_list("id", "run_id", "run__spec__name")
    return [{"id": str(key), "run": str(run), "spec": spec} for key, run, spec in rows]


def tasks(run: Run) -> list[dict[str, Any]]:
    """The main agent's latest list. The model wrote it, so its shape is not taken on trust."""
    calls = run.decisions.filter(tool_name="TodoWrite", verdict="allow", agent_id=None)
    latest = calls.order_by("-id").values_list("tool_input", flat=True).first() or {}
    listed = latest.get("todos")
    return [task for task in listed if isinstance(task, dict)] if isinstance(listed, list) else []


def changes_since(run: Run, attempt: Attempt) -> list[str]:
    """How a follow-up with the current spec and hooks would differ from one with the frozen."""
    if run.is_live or run.spec.archived_at:
        return []
    frozen, current = attempt.spec, run.spec.definition
    # A follow-up keeps its workspace and has a prompt of its own.
    keys = [key for key, _ in current if key not in ("name", "description", "prompt", "workspace")]
    changed = [key for key in keys if getattr(frozen, key) != getattr(current, key)]
    versions = {hook.definition.name: hook.version for hook in attempt.chain}
    return [f"the spec's {key}" for key in changed] + [
        f"{hook.name} v{versions[hook.name]} → v{hook.version.number}"
        for hook in Hook.objects.active().filter(name__in=versions)
        if hook.version.number != versions[hook.name]
    ]
