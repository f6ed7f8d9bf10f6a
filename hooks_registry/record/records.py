"""What a session puts on record. Every record is redacted when it is made."""

from typing import Any, Literal

from pydantic import BaseModel

from hooks_registry.calls import Mode, Verdict
from hooks_registry.decisions import ChainDecision, ChainStep, Source
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import redact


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

    @classmethod
    def of(cls, step: ChainStep, masker: Masker) -> "StepRecord":
        answer = step.answer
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
        )


class Asked(BaseModel):
    """The judging that ended in a question. An edit or the recheck after it has its own facts."""

    tool_input: dict[str, Any]
    mode: Mode
    disk: dict[str, Any]
    steps: int
    """How many of the decision's steps came before the question."""

    @classmethod
    def of(cls, question: ChainDecision, masker: Masker) -> "Asked":
        call = question.call
        return cls(
            tool_input=redact(call.tool_input, masker),
            mode=call.mode,
            disk=redact(call.disk.facts, masker),
            steps=len(question.steps),
        )


class DecisionRecord(BaseModel):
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

    @classmethod
    def of(cls, decision: ChainDecision, masker: Masker) -> "DecisionRecord":
        call = decision.call
        first = decision.first_input if decision.rewritten else None
        inputs = redact([call.tool_input, first], masker)
        return cls(
            verdict=decision.verdict,
            hook=decision.hook,
            version=decision.version,
            reason=redact(decision.reason, masker),
            source=decision.source,
            answered_by=decision.answered_by,
            tool_name=redact(call.tool_name, masker),
            tool_input=inputs[0],
            first_input=inputs[1],
            masked=inputs != [call.tool_input, first],
            tool_use_id=call.tool_use_id,
            agent_id=call.agent_id,
            agent_type=call.agent_type,
            cwd=redact(call.cwd, masker),
            mode=call.mode,
            steps=[StepRecord.of(step, masker) for step in decision.steps],
            disk=redact(call.disk.facts, masker),
            asked=Asked.of(decision.question, masker) if decision.question else None,
        )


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


Record = DecisionRecord | HookNote
