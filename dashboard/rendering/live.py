"""The parts of the run page that change while it is open."""

from typing import Any
from uuid import UUID

from django.template.loader import render_to_string

from dashboard.rendering.entries import Span, entries
from sessions import presence
from sessions.models import Run, State

LISTED_DENIALS = 50


def status_context(run: Run) -> dict[str, Any]:
    return {"run": run, "why_queued": presence.why_queued() if run.state == State.QUEUED else ""}


def denials_context(run: Run) -> dict[str, Any]:
    rows = run.decisions.denials().defer("steps", "disk", "first_input").order_by("-id")
    latest = list(rows[: LISTED_DENIALS + 1])
    return {"denials": latest[:LISTED_DENIALS][::-1], "more_denials": len(latest) > LISTED_DENIALS}


class PageUpdates:
    """Makes the frames for one open page. `slots` holds HTML by the id of its element."""

    def __init__(self, run_id: UUID) -> None:
        self._run_id = run_id
        self._denial_count: int | None = None

    def frame(self, span: Span) -> dict[str, Any]:
        run = Run.objects.get(id=self._run_id)
        context = status_context(run)
        slots = ["state", "facts", "standing"]
        if run.denial_count != self._denial_count:
            self._denial_count = run.denial_count
            context |= denials_context(run)
            slots += ["denials", "denial_count"]
        context["entries"] = entries(run, [span]) if span[0] < span[1] else []
        return {
            "type": "page",
            "after": span[1],
            "state": run.state,
            "live": run.is_live,
            "entries": render_to_string("runs/transcript/entries.html", context),
            "slots": {name: render_to_string(f"runs/slots/{name}.html", context) for name in slots},
        }
