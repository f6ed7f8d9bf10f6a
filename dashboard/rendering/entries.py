"""A stretch of a run's events as the entries that the page shows.

An entry is always whole: a card comes with all its events and inside its Agent card, wherever
those lie. So the page can merge any stretch, in any order, by the entries' ids.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q

from dashboard.rendering.inputs import Shape, rewrite
from sessions import events
from sessions.models import DENYING, LIVE_STATES, Event, Run

WINDOW = 200
"""Events rendered at a time."""

_CALL_TYPES = (events.ToolCall.type, events.Decided.type, events.ToolResult.type)
_SHOWN_TYPES = (
    events.UserMessage.type,
    events.SessionStarted.type,
    events.AgentText.type,
    events.Thinking.type,
    events.Retry.type,
    events.Notice.type,
)

Span = tuple[int, int]
"""The events after the first number, up to and with the second."""


def card_id(tool_use_id: str | None, seq: int) -> str:
    """The model chooses a call's id, so it is not trusted as an element's."""
    if not tool_use_id:
        return f"event-{seq}"
    return f"call-{hashlib.sha256(tool_use_id.encode()).hexdigest()[:12]}"


@dataclass
class Message:
    """An entry made of one event."""

    event: Event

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
    """Events that are loaded on demand."""

    after: int
    last: int
    kind = "gap"
    parent = None

    @property
    def seq(self) -> int:
        """It stands before an Agent card that began inside it."""
        return self.after

    @property
    def count(self) -> int:
        return self.last - self.after


@dataclass
class Card:
    id: str
    seq: int
    last_seq: int = 0
    tool_use_id: str | None = None
    call: dict[str, Any] = field(default_factory=dict)
    decision: dict[str, Any] = field(default_factory=dict)
    result: dict[str, Any] = field(default_factory=dict)
    children: list["Entry"] = field(default_factory=list)
    is_target: bool = False
    kind = "card"

    def add(self, event: Event) -> None:
        self.last_seq = event.seq
        if event.type == events.ToolCall.type:
            self.call = event.data
        elif event.type == events.Decided.type:
            self.decision = event.data
        else:
            self.result = event.data

    @property
    def parent(self) -> str | None:
        return self.call.get("parent_tool_use_id")

    @property
    def tool(self) -> str:
        return str((self.decision or self.call or self.result)["tool_name"])

    @property
    def input(self) -> dict[str, Any]:
        """The final one, once it is judged."""
        return dict((self.decision or self.call).get("tool_input", {}))

    @property
    def status(self) -> str:
        if self.decision.get("verdict") in DENYING:
            return "denied"
        if not self.result:
            return "pending"
        if not self.result["ran"]:
            return "unrun"
        return "failed" if self.result["is_error"] else "allowed"

    @property
    def rewriters(self) -> list[str]:
        """Without the built-in that rewrites every subagent's launch."""
        names = self.decision.get("rewritten_by", [])
        return [name for name in names if name != "subagent_foreground"]

    @property
    def rewrite(self) -> Shape:
        return rewrite(self.call.get("tool_input", self.input), self.input)

    @property
    def objections(self) -> list[dict[str, Any]]:
        return [seen for seen in self.decision.get("observed", []) if seen["verdict"] != "allow"]

    @property
    def holds_a_secret(self) -> bool:
        return "[secret:" in f"{self.input}{self.result.get('result')}"

    @property
    def is_open(self) -> bool:
        return self.is_target or self.status == "denied"


Entry = Message | Card | Gap


def _is_shown(event: Event) -> bool:
    if event.type == events.StateChanged.type:
        return event.data["state"] not in LIVE_STATES
    if event.type == events.HookActed.type:
        return bool(event.data["what"] != "audit")
    return event.type in _SHOWN_TYPES


def _calls_named(rows: Iterable[Event]) -> set[str]:
    own = {row.data["tool_use_id"] for row in rows if row.type in _CALL_TYPES}
    return {*own, *(row.data.get("parent_tool_use_id") for row in rows)} - {None}


def _with_whole_calls(run: Run, rows: list[Event]) -> list[Event]:
    found = {row.seq: row for row in rows}
    sought: set[str] = set()
    while wanted := _calls_named(found.values()) - sought:
        sought |= wanted
        more = run.events.filter(type__in=_CALL_TYPES, data__tool_use_id__in=wanted)
        found |= {row.seq: row for row in more.exclude(seq__in=found)}
    return [found[seq] for seq in sorted(found)]


def entries(run: Run, spans: Iterable[Span], target: int | None = None) -> list[Entry]:
    """`target` is the number of an event whose card is to be open."""
    within = Q(pk__in=[])
    for after, last in spans:
        within |= Q(run=run, seq__gt=after, seq__lte=last)
    flat: list[Entry] = []
    cards: dict[str, Card] = {}
    for row in _with_whole_calls(run, list(Event.objects.filter(within))):
        if row.type in _CALL_TYPES:
            key = card_id(row.data["tool_use_id"], row.seq)
            if key not in cards:
                cards[key] = Card(key, row.seq, tool_use_id=row.data["tool_use_id"])
                flat.append(cards[key])
            cards[key].add(row)
            cards[key].is_target |= row.seq == target
        elif _is_shown(row):
            flat.append(Message(row))
    top: list[Entry] = []
    for entry in flat:
        parent = cards.get(card_id(entry.parent, 0))
        (parent.children if parent and parent is not entry else top).append(entry)
    return top


def with_gaps(run: Run, whole: Span, spans: list[Span], target: int | None = None) -> list[Entry]:
    """The entries of `spans`, and a gap for each other part of `whole`."""
    gaps: list[Entry] = []
    reached, end = whole
    for after, last in [*sorted(spans), (end, end)]:
        if after > reached:
            gaps.append(Gap(reached, after))
        reached = max(reached, last)
    return sorted([*entries(run, spans, target), *gaps], key=lambda entry: entry.seq)


def opening(run: Run, target: int | None) -> list[Entry]:
    """What the page opens with: the run's end, and the surroundings of a linked card."""
    spans = [(max(run.last_seq - WINDOW, 0), run.last_seq)]
    if target is not None and target <= run.last_seq:
        spans.append((max(target - WINDOW // 4, 0), min(target + WINDOW // 4, run.last_seq)))
    return with_gaps(run, (0, run.last_seq), spans, target)


def filling(run: Run, gap: Span) -> list[Entry]:
    """The next part of a gap: backwards if it is the run's start, else forwards."""
    after, last = gap
    span = (after, min(after + WINDOW, last)) if after else (max(last - WINDOW, 0), last)
    return with_gaps(run, gap, [span])


def card_at(run: Run, seq: int) -> Card | None:
    level = entries(run, [(seq - 1, seq)], seq)
    while level and isinstance(card := level[0], Card):
        if card.is_target:
            return card
        level = card.children
    return None
