"""Work that `verify` has not passed cannot be pushed, unless an admin gives a reason."""

from hooks_registry.errors import Conflict, Forbidden
from hooks_registry.models import Actor
from hooks_registry.registry.typed_entries import trimmed
from sessions.models import Run
from sessions.record.events import Notice
from sessions.record.journal import append_event
from sessions.workspaces.verify_result import verify_result


def why_unverified(*, run: Run) -> str | None:
    if (result := verify_result(run=run)) in (None, "passed"):
        return None
    return (
        f"The spec's verify {result}{' on the latest work' * (result == 'did not run')}. "
        "Follow up until it passes, or have an admin give a reason to push anyway."
    )


def accept_override(*, run: Run, override: str, author: Actor) -> str:
    """Refuses an unverified push, or records and returns the reason why it may go."""
    reason = trimmed(override)
    if reason and author.role != "admin":
        raise Forbidden("Only an admin can override a failed verify.")
    if (why := why_unverified(run=run)) is None:
        return ""
    if not reason:
        raise Conflict(why)
    text = f"{author} asked to push although verify did not pass. Their reason: {reason}"
    append_event(run.id, Notice(level="warning", text=text))
    return reason
