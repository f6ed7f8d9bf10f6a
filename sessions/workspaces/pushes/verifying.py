"""A failed `verify` blocks a push, unless an admin gives a reason."""

from hooks_registry.errors import Conflict, Forbidden
from hooks_registry.models import Actor
from hooks_registry.registry.typed_entries import trimmed
from sessions.models import Run
from sessions.record.events import Notice, Phase
from sessions.record.journal import append_event


def why_unverified(*, run: Run) -> str | None:
    """Set if the run's latest `verify` did not pass. To cut it short is no way round it."""
    if not run.latest_attempt().spec.verify:
        return None
    checks = run.events.filter(type=Phase.type, data__name="verify").order_by("-seq")
    status = checks.values_list("data__status", flat=True).first()
    if status in (None, "succeeded"):
        return None
    return (
        f"The spec's verify {'failed' if status == 'failed' else 'was cut short'}. Follow up "
        "until it passes, or have an admin give a reason to push anyway."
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
    text = f"{author} overrode the failed verify to push. Their reason: {reason}"
    append_event(run.id, Notice(level="warning", text=text))
    return reason
