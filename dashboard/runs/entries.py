"""A stretch of a run's events as the entries that the page shows.

An entry is always whole: a card comes with all its events and inside its Agent card, wherever
those lie. So the page can merge any stretch, in any order, by the entries' ids.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from django.urls import reverse
from django.utils import timezone

from dashboard.ui.rendering.inputs import InputDisplay, rewrite
from hooks_registry.facts.tools import NETWORK_ACCESS, PUSH_BRANCH
from sessions.models.choices import DENYING, LIVE_STATES
from sessions.record import events
from sessions.runs.approvals.answering import pending_approval_ids
from sessions.runs.transcript import (
    APPROVAL_TYPES,
    CALL_TYPES,
    Span,
    approval_event_numbers,
    read_excerpt,
)

if TYPE_CHECKING:
    from sessions.models import Approval, Event, Message, Run

WINDOW = 200
"""Events rendered at a time."""

_SHOWN_TYPES = (
    events.UserMessage.type,
    events.SessionStarted.type,
    events.AgentText.type,
    events.Thinking.type,
    events.Retry.type,
    events.Notice.type,
    events.Phase.type,
    events.ModeChanged.type,
    events.FollowedUp.type,
    events.StandingChanged.type,
)


def card_id(tool_use_id: str | None, seq: int) -> str:
    """The model chooses a call's id, so it is not trusted as an element's."""
    if not tool_use_id:
        return f"event-{seq}"
    return f"call-{hashlib.sha256(tool_use_id.encode()).hexdigest()[:12]}"


@dataclass
class EventEntry:
    """An entry made of one event."""

    event: "Event"
    sent: "Message | None" = None
    """For a person's message, the row that says whether it was read."""

    @property
    def seq(self) -> int:
        return self.event.seq

    @property
    def kind(self) -> str:
        return self.event.type

    @property
    def parent(self) -> str | None:
        parent: str | None = self.event.data.get("parent_tool_use_id")
        return parent


@dataclass
class Gap:
    """A range of the transcript that the page loads on demand."""

    after: int
    last: int
    kind = "gap"
    parent = None

    @property
    def seq(self) -> int:
        """Sorts the gap before an Agent card that began inside it."""
        return self.after

    @property
    def count(self) -> int:
        return self.last - self.after


@dataclass
class Card:
    """One tool call in the transcript, with its decision, approvals and result."""

    id: str
    seq: int
    last_seq: int = 0
    tool_use_id: str | None = None
    call: dict[str, Any] = field(default_factory=dict)
    decision: dict[str, Any] = field(default_factory=dict)
    result: dict[str, Any] = field(default_factory=dict)
    refusals: list[dict[str, Any]] = field(default_factory=list)
    """The sandbox's refusals of parts of a command that otherwise ran."""
    approvals: "list[Approval]" = field(default_factory=list)
    children: list["Entry"] = field(default_factory=list)
    decided_at: datetime | None = None
    is_target: bool = False
    is_partial: bool = False
    """Whether it began in a gap, which holds some of its children."""
    kind = "card"

    def add(self, event: "Event") -> None:
        self.last_seq = event.seq
        if event.type == events.ToolCall.type:
            # A card is placed by its tool_call event, as a decision can precede the agent's text.
            self.call, self.seq = event.data, event.seq
        elif event.type == events.Decided.type:
            by_sandbox = event.data["source"] == "sandbox" and self.tool_use_id
            if by_sandbox and event.data["tool_name"] != NETWORK_ACCESS:
                self.refusals.append(event.data)
            else:
                self.decision, self.decided_at = event.data, event.ts
        elif event.type == events.ToolResult.type:
            self.result = event.data

    @property
    def parent(self) -> str | None:
        return self.call.get("parent_tool_use_id")

    @property
    def tool(self) -> str:
        known = list(filter(None, [self.decision, self.call, self.result, *self.refusals]))
        return str(known[0]["tool_name"]) if known else self.approvals[0].tool_name

    @property
    def input(self) -> dict[str, Any]:
        """The call's input, after any rewrites once the call has been judged."""
        if self.approvals and not self.decision:
            return dict(self.approvals[-1].tool_input)
        return dict((self.decision or self.call).get("tool_input", {}))

    @property
    def status(self) -> str:
        if self.decision.get("verdict") in DENYING:
            return "denied"
        if self.decision and self.tool in (NETWORK_ACCESS, PUSH_BRANCH):
            return "allowed"
        if not self.result:
            return "pending"
        if not self.result["ran"]:
            return "unrun"
        if self.result.get("interrupted"):
            return "interrupted"
        return "failed" if self.result["is_error"] else "allowed"

    @property
    def running_for(self) -> timedelta | None:
        return timezone.now() - self.decided_at if self.decided_at and not self.result else None

    @property
    def rewriters(self) -> list[str]:
        """The hooks that rewrote the input, except the built-in that rewrites every Agent call."""
        names = self.decision.get("rewritten_by", [])
        return [name for name in names if name != "subagent_foreground"]

    @property
    def rewrite(self) -> InputDisplay:
        return rewrite(self.call.get("tool_input", self.input), self.input)

    @property
    def objections(self) -> list[dict[str, Any]]:
        return [seen for seen in self.decision.get("observed", []) if seen["verdict"] != "allow"]

    @property
    def holds_a_secret(self) -> bool:
        return "[secret:" in f"{self.input}{self.result.get('result')}"

    @property
    def is_open(self) -> bool:
        # If a person rejected the call, the approval beneath the card already says so.
        refused = any(approval.status != "approved" for approval in self.approvals)
        return self.is_target or bool(self.refusals) or (self.status == "denied" and not refused)


Entry = EventEntry | Card | Gap


def _is_shown(event: "Event") -> bool:
    if event.type == events.StateChanged.type:
        return event.data["state"] not in LIVE_STATES
    if event.type == events.HookActed.type:
        return bool(event.data["what"] != "audit")
    if event.type == events.HookInput.type:
        # Explain shows those that belong to a call.
        return bool(event.data["steps"]) and not event.tool_use_id
    return event.type in _SHOWN_TYPES


def entries(run: "Run", spans: Iterable[Span], target: int | None = None) -> list[Entry]:
    """`target` is the number of an event whose card is to be open."""
    rows, sent, approvals = read_excerpt(run=run, spans=spans)
    flat: list[Entry] = []
    cards: dict[str, Card] = {}

    for row in rows:
        if row.type in CALL_TYPES:
            question = row.data["id"] if row.type in APPROVAL_TYPES else None
            key = card_id(row.data["tool_use_id"] or question, row.seq)
            if key not in cards:
                cards[key] = Card(key, row.seq, tool_use_id=row.data["tool_use_id"])
                flat.append(cards[key])
            cards[key].add(row)
            if question in approvals:
                cards[key].approvals.append(approvals.pop(question))
            cards[key].is_target |= row.seq == target
        elif _is_shown(row):
            flat.append(EventEntry(row, sent.get(row.seq)))
    top: list[Entry] = []
    for entry in sorted(flat, key=lambda entry: entry.seq):
        parent = cards.get(card_id(entry.parent, 0))
        (parent.children if parent and parent is not entry else top).append(entry)
    return top


def with_gaps(run: "Run", whole: Span, spans: list[Span], target: int | None = None) -> list[Entry]:
    """The entries of `spans`, and a gap for each other part of `whole`."""
    gaps: list[Gap] = []
    reached, end = whole
    for after, last in [*sorted(spans), (end, end)]:
        if after > reached:
            gaps.append(Gap(reached, after))
        reached = max(reached, last)
    shown = entries(run, spans, target)
    for card in shown:
        if isinstance(card, Card) and card.children:
            card.is_partial = any(gap.after < card.seq <= gap.last for gap in gaps)
    return sorted([*shown, *gaps], key=lambda entry: entry.seq)


def opening(run: "Run", target: int | None) -> list[Entry]:
    """What the page opens with: the run's end, open questions, and what surrounds a linked card."""
    # A run that cannot be shown whole needs only enough to fill the screen.
    spans = [(0 if run.last_seq <= WINDOW else run.last_seq - WINDOW // 2, run.last_seq)]
    if pending := pending_approval_ids(run=run):
        spans += [(seq - 1, seq) for seq in approval_event_numbers(run=run, approval_ids=pending)]
    if target is not None and target <= run.last_seq:
        spans.append((max(target - WINDOW // 4, 0), min(target + WINDOW // 4, run.last_seq)))
    return with_gaps(run, (0, run.last_seq), spans, target)


def filling(run: "Run", gap: Span) -> list[Entry]:
    """The next part of a gap: backwards if it is the run's start, else forwards."""
    after, last = gap
    span = (after, min(after + WINDOW, last)) if after else (max(last - WINDOW, 0), last)
    return with_gaps(run, gap, [span])


def card_at(run: "Run", seq: int) -> Card | None:
    level = entries(run, [(seq - 1, seq)], seq)
    while level and isinstance(card := level[0], Card):
        if card.is_target:
            return card
        level = card.children
    return None


def event_url(event: "Event", find: str = "") -> str:
    """The URL of an event on its run's page."""
    query = urlencode({"at": event.seq} | ({"find": find} if find else {}))
    return f"{reverse('run', args=[event.run_id])}?{query}#{card_id(event.tool_use_id, event.seq)}"
