"""What a session puts on record. Every record is redacted when it is made."""

import operator
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from hooks_registry.calls import Mode, State, Verdict
from hooks_registry.decisions import ChainDecision, ChainStep, EventStep, Source, states_after
from hooks_registry.record.state_edits import described
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import cut, redact, redact_result

MAX_LOG_LENGTH = 10_000

Log = Annotated[str, Field(exclude_if=operator.not_, description="What the hook printed.")]
StateChanges = Annotated[
    list[str],
    Field(exclude_if=operator.not_, description="Kept unless the call was denied. A line each."),
]
StateBefore = Annotated[
    list[str],
    Field(exclude_if=operator.not_, description="What a hook that gave a verdict had remembered."),
]
TrueStates = Annotated[dict[str, State], Field(exclude=True, repr=False)]
"""The hooks' new states, unmasked. They are in no dump: a store must encrypt them."""


def _log(printed: str, masker: Masker) -> str:
    return printed and str(cut(redact(printed, masker), MAX_LOG_LENGTH))


class StepRecord(BaseModel):
    hook: str
    version: int | None
    verdict: Verdict | None
    reason: str
    new_input: dict[str, Any] | None
    context: str
    end_turn: bool
    observe: bool
    again: bool
    fault: bool
    ms: float
    log: Log = ""
    state_before: StateBefore = []
    state_changes: StateChanges = []

    @classmethod
    def of(cls, step: ChainStep, masker: Masker, *, last: bool = True) -> "StepRecord":
        """`last` is false if the hook judged the call again, which voids this step's change."""
        answer, given = step.answer, step.given
        # Not on every call, or a growing state would be stored again and again.
        before = given.state if given and answer.verdict in ("ask", "deny", "stop") else None
        return cls(
            hook=step.link.name,
            version=step.link.version,
            verdict=answer.verdict,
            reason=answer.reason and redact(answer.reason, masker),
            new_input=answer.new_input and redact(answer.new_input, masker),
            context=answer.context and redact(answer.context, masker),
            end_turn=answer.end_turn,
            observe=step.link.observe,
            again=step.again,
            fault=answer.fault,
            ms=round(step.seconds * 1000, 3),
            log=_log(answer.log, masker),
            state_before=described({}, before, masker),
            state_changes=described(given.state, answer.state, masker) if given and last else [],
        )


class Asked(BaseModel):
    """The judging that ended in a question. An edit or the recheck after it has its own facts."""

    tool_input: dict[str, Any]
    mode: Mode
    disk: dict[str, Any]
    steps: int
    """How many of the decision's steps came before the question."""
    at: str | None = None

    @classmethod
    def of(cls, question: ChainDecision, masker: Masker) -> "Asked":
        call = question.call
        return cls(
            tool_input=redact(call.tool_input, masker),
            mode=call.mode,
            disk=redact(call.disk.facts, masker),
            steps=len(question.steps),
            at=call.at.isoformat(),
        )


class DecisionRecord(BaseModel):
    """A `ChainDecision` with its secrets masked, as the transcript and the database store it."""

    verdict: Verdict
    hook: str | None
    version: int | None
    reason: str
    source: Source
    answered_by: str | None
    tool_name: str
    tool_input: dict[str, Any]
    first_input: dict[str, Any] | None
    """None where no hook or person changed the input."""
    masked: bool
    """Whether the inputs differ from what was judged."""
    tool_use_id: str | None
    agent_id: str | None
    agent_type: str | None
    cwd: str
    mode: Mode
    steps: list[StepRecord]
    disk: dict[str, Any]
    asked: Asked | None = None
    signers: list[str] | None = None
    """The named approvers whose signatures counted."""
    at: datetime | None = None
    """The clock of the hooks that judged last."""
    states: TrueStates = {}

    @classmethod
    def of(cls, decision: ChainDecision, masker: Masker) -> "DecisionRecord":
        call = decision.call
        first = decision.first_input if decision.rewritten else None
        inputs = redact([call.tool_input, first], masker)
        last = set(map(id, decision.stateful_steps))
        return cls(
            verdict=decision.verdict,
            hook=decision.hook,
            version=decision.version,
            reason=redact(decision.reason, masker),
            source=decision.source,
            answered_by=decision.answered_by,
            signers=list(decision.signers) or None,
            tool_name=redact(call.tool_name, masker),
            tool_input=inputs[0],
            first_input=inputs[1],
            masked=inputs != [call.tool_input, first],
            tool_use_id=call.tool_use_id,
            agent_id=call.agent_id,
            agent_type=call.agent_type,
            cwd=redact(call.cwd, masker),
            mode=call.mode,
            steps=[StepRecord.of(step, masker, last=id(step) in last) for step in decision.steps],
            disk=redact(call.disk.facts, masker),
            asked=Asked.of(decision.question, masker) if decision.question else None,
            at=call.at,
            states=decision.kept_states,
        )

    def as_unstored(self, why: str, source: str = "hook") -> "DecisionRecord":
        """The denial that takes this decision's place, since it could not be stored."""
        denial = {"verdict": "deny", "reason": why, "hook": "transcript", "version": None}
        return self.model_copy(update=denial | {"source": source})


class HookNote(BaseModel):
    """A hook's warning, or what it did on an event other than PreToolUse."""

    what: Literal["audit", "block", "stop", "fault", "warning"]
    hook: str
    version: int | None
    event: str
    observe: bool
    text: str = ""
    tool_name: str | None = None
    tool_use_id: str | None = None
    agent_type: str | None = None


class ReactionRecord(BaseModel):
    hook: str
    version: int | None
    observe: bool
    log: Log = ""
    state_changes: StateChanges = []


class EventRecord(BaseModel):
    """An event other than PreToolUse as hooks with state got it, so that replay can repeat it."""

    event: str
    tool_use_id: str | None
    hook_input: dict[str, Any]
    at: str
    mode: Mode
    disk: dict[str, Any]
    steps: list[ReactionRecord]
    """Only those that printed something or changed their state."""
    states: TrueStates = {}

    @classmethod
    def of(cls, steps: Sequence[EventStep], masker: Masker) -> "EventRecord":
        wire, call = steps[0].given, steps[0].given.call
        records = (
            ReactionRecord(
                hook=step.link.name,
                version=step.link.version,
                observe=step.link.observe,
                log=_log(step.reaction.log, masker),
                state_changes=described(step.given.call.state, step.reaction.state, masker),
            )
            for step in steps
        )
        return cls(
            event=wire["hook_event_name"],
            tool_use_id=call.tool_use_id if call.tool_name else None,
            hook_input={name: redact_result(value, masker) for name, value in wire.items()},
            at=call.at.isoformat(),
            mode=call.mode,
            disk=redact(call.disk.facts, masker),
            steps=[record for record in records if record.log or record.state_changes],
            states=states_after(steps),
        )


Record = DecisionRecord | HookNote | EventRecord
