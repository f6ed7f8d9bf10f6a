"""A stored decision, read as the call that came in and the chain's verdict before any person's."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hooks_registry.calls import PASS, Answer, Call, Judge, Mode, ToolInput, same_input
from hooks_registry.guard import AFTER_A_STOP
from hooks_registry.links import Outcome
from hooks_registry.protocol.wire import matches


@dataclass(slots=True)
class RecordedCall:
    """One row of the `Decision` model, as plain values."""

    id: int
    seq: int
    verdict: str
    hook: str | None
    reason: str
    source: str
    tool_name: str
    tool_use_id: str | None
    agent_id: str | None
    agent_type: str | None
    cwd: str
    mode: Mode
    masked: bool
    disk: dict[str, Any]
    first_input: ToolInput | None
    tool_input: ToolInput
    asked: dict[str, Any] | None
    ts: datetime
    at: datetime | None
    steps: list[dict[str, Any]] | None = None
    """Read only where a hook's answers are reused."""

    @property
    def given_input(self) -> ToolInput:
        return self.tool_input if self.first_input is None else self.first_input

    @property
    def chain_verdict(self) -> str:
        return "ask" if self.asked else self.verdict

    @property
    def chain_input(self) -> ToolInput:
        return self.asked["tool_input"] if self.asked else self.tool_input

    @property
    def decided_at(self) -> datetime:
        return self.at or self.ts

    @property
    def chain_at(self) -> datetime:
        asked_at = self.asked and self.asked.get("at")
        return datetime.fromisoformat(asked_at) if asked_at else self.decided_at

    @property
    def after_a_stop(self) -> bool:
        return not self.asked and self.reason.startswith(AFTER_A_STOP)

    def outcome(self) -> Outcome:
        return Outcome(self.tool_name, self.tool_input, self.verdict, self.reason, self.tool_use_id)


class RecordedAnswers:
    """Stands in for hooks that run code, one call at a time."""

    def __init__(self) -> None:
        self.missing: str | None = None
        """A hook that was needed, and has no answer on record."""
        self._said: list[tuple[dict[str, Any], ToolInput]] = []
        self._used: set[int] = set()

    def turn_to(self, recorded: RecordedCall) -> None:
        self.missing, self._said, self._used = None, [], set()
        seen = recorded.given_input
        for step in (recorded.steps or [])[: recorded.asked["steps"] if recorded.asked else None]:
            self._said.append((step, seen))
            if step["new_input"] is not None and not step["observe"]:
                seen = step["new_input"]

    def judge_for(self, name: str, version: int | None, matcher: str | None = None) -> Judge:
        def judge(call: Call) -> Answer:
            places = [
                place
                for place, (step, seen) in enumerate(self._said)
                if (step["hook"], step["version"]) == (name, version)
                and same_input(seen, call.tool_input)
            ]
            if not places:
                selected = matches(matcher, {"tool_name": call.tool_name})
                self.missing = name if selected else self.missing
                return PASS
            # An opener's hooks may share a name, so each takes the next answer.
            place = next((place for place in places if place not in self._used), places[-1])
            self._used.add(place)
            step = self._said[place][0]
            return Answer(step["verdict"], step["reason"], step["new_input"], step["end_turn"])

        return judge
