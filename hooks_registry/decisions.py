"""The decision on one call, and a person's reply when the decision is a question."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from hooks_registry.calls import (
    Answer,
    Call,
    HookEvent,
    Reaction,
    State,
    ToolInput,
    Verdict,
    same_input,
)
from hooks_registry.links import Link, Outcome

Source = Literal["hook", "otherwise", "person", "expiry", "cli", "sandbox"]


@dataclass(slots=True)  # Not frozen: one is made for each hook and call, and freezing is slow.
class ChainStep:
    """What one hook said, one time it was consulted."""

    link: Link
    answer: Answer
    again: bool
    seconds: float
    given: Call | None = None
    """The call as a hook with state saw it, with that state. None for other hooks."""


@dataclass(frozen=True, slots=True)
class ChainDecision:
    """The verdict on one tool call, with who gave it and what each hook said."""

    call: Call
    """The call with its final input, after any rewrite or edit."""
    first_input: ToolInput
    verdict: Verdict
    reason: str = ""
    hook: str | None = None
    version: int | None = None
    source: Source = "hook"
    answered_by: str | None = None
    signers: tuple[str, ...] = ()
    """The named approvers whose signatures counted for this very input."""
    edited: bool = False
    """Whether a person changed the input."""
    steps: tuple[ChainStep, ...] = ()
    asks: tuple[ChainStep, ...] = ()
    """The steps that asked for approval."""
    end_turn: bool = False
    context: str = ""
    question: "ChainDecision | None" = None
    """What the chain had decided, where that was put to a person."""
    answers: Mapping[str, str] | None = None
    """A person's answers to the agent's own questions. None unless a person approved the call."""
    first_signature: "Reply | None" = None
    """On a question: the edit that raised it, if the editor saw all that is now asked."""

    @property
    def rewritten(self) -> bool:
        return not same_input(self.call.tool_input, self.first_input)

    @property
    def stateful_steps(self) -> list[ChainStep]:
        """The last step of each hook with state. Only that step's change can be kept."""
        return list({id(step.link): step for step in self.steps if step.given}.values())

    @property
    def new_states(self) -> dict[str, State]:
        """What the hooks will remember, by name, if this call is finally allowed."""
        steps = self.stateful_steps
        return {s.link.name: s.answer.state for s in steps if s.answer.state is not None}

    @property
    def kept_states(self) -> dict[str, State]:
        """`new_states`, if they count. The CLI asks only about calls that have counted already."""
        return self.new_states if self.verdict == "allow" and self.source != "cli" else {}

    def outcome(self) -> Outcome:
        call = self.call
        return Outcome(call.tool_name, call.tool_input, self.verdict, self.reason, call.tool_use_id)

    def summary(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "hook": self.hook,
            "reason": self.reason,
            "tool_name": self.call.tool_name,
            "tool_input": self.call.tool_input,
        }


@dataclass(frozen=True, slots=True)
class EventStep:
    """What one hook did on an event other than PreToolUse."""

    link: Link
    given: HookEvent
    reaction: Reaction
    fault: str = ""
    """Why the hook gave no usable answer, if it gave none."""


def states_after(steps: Iterable[EventStep]) -> dict[str, State]:
    return {s.link.name: s.reaction.state for s in steps if s.reaction.state is not None}


@dataclass(frozen=True, slots=True)
class Reply:
    """What an `ask` callback returns: how a person answered a question."""

    answer: Literal["approve", "reject", "stop", "expired", "withdrawn", "unanswerable"]
    note: str = ""
    """Told to the model."""
    by: str | None = None
    new_input: ToolInput | None = None
    """An approval's edit. It goes through the whole chain again."""
    answers: Mapping[str, str] | None = None
    """The answers to the agent's own questions, by each question's text."""
    standing: bool = False
    """Whether an earlier approval covered this question."""
    signed_for: frozenset[str] = frozenset()
    """The hooks whose named approvers gave this answer."""
    signers: tuple[str, ...] = ()


Asker = Callable[[ChainDecision], Awaitable[Reply]]
"""Gets the pending decision: `.call` holds the final input, `.asks` who asks and why."""
