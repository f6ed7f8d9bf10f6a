"""The parts of the run page that change while it is open."""

from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.template.loader import render_to_string

from dashboard.runs.entries import Card, Entry, entries
from dashboard.runs.tags import MODES
from sessions.base import presence
from sessions.models.choices import State
from sessions.record.events import AgentText, Thinking
from sessions.review.denials.services import DenialFilter, find_denials
from sessions.runs.approvals.answering import list_standing_approvals, pending_approval_ids
from sessions.runs.queries import get_run, is_open, latest_tasks, spec_changes_since
from sessions.runs.transcript import Span, unread_message_events

if TYPE_CHECKING:
    from hooks_registry.models import Actor
    from sessions.models import Run

LISTED_DENIALS = 25
"""How many denials the side panel lists. It is rendered again for each new denial."""
_STATUS = ("state", "tabs", "standing", "needs_you", "mode", "standing_approvals", "follow_up")


def status_context(run: "Run") -> dict[str, Any]:
    attempt = run.latest_attempt()
    return {
        "run": run,
        "why_queued": presence.why_queued(run) if run.state == State.QUEUED else "",
        "waiting": pending_approval_ids(run=run) if run.state != State.RUNNING else [],
        "modes": [(mode, meaning) for mode, meaning in MODES.items() if mode != "autonomous"],
        "standing_approvals": list_standing_approvals(run=run),
        "attempt": attempt,
        "is_silent": not run.is_live and is_open(run=run),
        "changes": spec_changes_since(run=run, attempt=attempt),
        "unread": [] if run.is_live else unread_message_events(run=run),
        "built_ins": run.built_ins,
    }


def tasks_context(run: "Run") -> dict[str, Any]:
    tasks = latest_tasks(run=run)
    return {"tasks": tasks, "tasks_done": sum(task.get("status") == "completed" for task in tasks)}


def denials_context(run: "Run", viewer: "Actor") -> dict[str, Any]:
    rows = (
        find_denials(query=DenialFilter(), run_id=run.id, viewer=viewer)
        .defer("steps", "disk", "first_input")
        .order_by("-id")
    )
    latest = list(rows[: LISTED_DENIALS + 1])
    return {"denials": latest[:LISTED_DENIALS][::-1], "more_denials": len(latest) > LISTED_DENIALS}


def _is_routine(entry: Entry) -> bool:
    """Whether it is the agent's own work, which changes nothing that a person steers by."""
    if isinstance(entry, Card):
        plain = not entry.approvals and entry.tool != "TodoWrite"
        return plain and all(map(_is_routine, entry.children))
    return entry.kind in (AgentText.type, Thinking.type)


class PageUpdates:
    """Makes the frames for one open page. `slots` holds HTML by the id of its element."""

    def __init__(self, run_id: UUID, user: "Actor") -> None:
        self._run_id = run_id
        self._user = user
        self._status: tuple[str, str] | None = None
        self._denial_count: int | None = None
        self._call_count: int | None = None
        self._attempt: int | None = None
        self._title = ""

    def frame(self, span: Span) -> dict[str, Any]:
        run = get_run(run_id=self._run_id, viewer=self._user)
        shown = entries(run, [span]) if span[0] < span[1] else []
        context, slots = {"run": run, "user": self._user, "entries": shown}, ["facts"]
        before, self._status = self._status, (run.state, run.cancelled_by)
        at_work = before == self._status == (State.RUNNING, "")
        if not (at_work and shown and all(map(_is_routine, shown))):
            slots += self._add_status(run, context)
        if run.is_clients and run.title != self._title:  # Its first prompt comes later.
            self._title = run.title
            slots.append("title")
        if run.denial_count != self._denial_count:
            self._denial_count = run.denial_count
            context |= denials_context(run, self._user)
            slots += ["denials", "denial_count"]
        return {
            "type": "page",
            "after": span[1],
            "state": run.state,
            "live": run.is_live,
            "entries": render_to_string("runs/transcript/entries.html", context),
            "slots": {name: render_to_string(f"runs/slots/{name}.html", context) for name in slots},
        }

    def _add_status(self, run: "Run", context: dict[str, Any]) -> list[str]:
        """Adds to the context, and gives the slots that it is for."""
        context |= status_context(run)
        # A client's run has no message box.
        slots = [name for name in _STATUS if not (run.is_clients and name == "follow_up")]
        if run.call_count != self._call_count:
            self._call_count = run.call_count
            context |= tasks_context(run)
            slots.append("tasks")
        if context["attempt"].number != self._attempt:
            self._attempt = context["attempt"].number
            slots.append("setup")
        return slots
