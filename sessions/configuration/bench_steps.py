"""Plays the steps of an imagined run through a guard, as a session would send them."""

from dataclasses import dataclass, field, replace
from typing import Any

from hooks_registry.calls import Call, Reaction, State, Verdict
from hooks_registry.guard import Guard
from hooks_registry.links import HookFault
from hooks_registry.record.records import DecisionRecord
from hooks_registry.registry.examples import TOOL_EVENTS, TrialStep
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import redact

_PRECEDENCE = ("fault", "stop", "block", "rewrite")


@dataclass
class Played:
    """What the hooks did at one step of an imagined run. Secrets are masked."""

    said: str = "pass"
    """One of `Said`, or `fault`."""
    verdict: Verdict = "allow"
    """The whole chain's. A block, or a fault at another event than the call, counts as `deny`."""
    hook: str | None = None
    reason: str = ""
    context: list[str] = field(default_factory=list)
    """What the hooks told the model."""
    logs: dict[str, str] = field(default_factory=dict)
    """What each hook printed, by its name."""
    states: dict[str, State] = field(default_factory=dict)
    """What each hook with state remembers after the step, by its name."""
    decision: DecisionRecord | None = None
    """None for a prompt and for the agent's stop."""

    @property
    def printed(self) -> list[tuple[str, str]]:
        """For templates, in which `logs.items` could mean a hook named "items"."""
        return list(self.logs.items())

    @property
    def remembered(self) -> list[tuple[str, State]]:
        return list(self.states.items())

    def note(self, hook: str, log: str, context: str) -> None:
        if log:
            self.logs[hook] = "\n".join(filter(None, [self.logs.get(hook, "").rstrip("\n"), log]))
        if context and context not in self.context:
            self.context.append(context)


async def play(guard: Guard, step: TrialStep, call: Call, masker: Masker, *, last: bool) -> Played:
    """A call that gets through has a result, as in a run, unless it is the `last` step and
    describes none.
    """
    played = Played()
    if step.event in TOOL_EVENTS:
        decision = await guard.evaluate_and_count(call)
        record = DecisionRecord.of(decision, masker)
        played = Played(
            said_in(record), record.verdict, record.hook, record.reason, decision=record
        )
        for judged in decision.steps:
            told = "" if judged.link.observe else judged.answer.context
            played.note(judged.link.name, judged.answer.log, told)
        if decision.verdict == "ask":
            # As if approved: a call that a person rejects is tried by leaving it out.
            guard.states |= decision.new_states
        call = decision.call
    if played.verdict in ("allow", "ask") and not (last and step.event == "PreToolUse"):
        await _react(guard, step, call, played)
    states = {
        link.name: guard.states.get(link.name, {}) for link in guard.links if link.keeps_state
    }
    shown = {"reason": played.reason, "context": played.context, "logs": played.logs}
    return replace(played, **redact(shown | {"states": states}, masker))


def said_in(decision: DecisionRecord) -> str:
    """What a hook that judged alone did. A crash denies, but is not the denial that was wanted."""
    if any(step.fault for step in decision.steps):
        return "fault"
    if decision.verdict != "allow":
        return decision.verdict
    if decision.first_input is not None:
        return "rewrite"
    return "approve" if decision.hook else "pass"


async def _react(guard: Guard, step: TrialStep, call: Call, played: Played) -> None:
    wire = _wire(step, call)
    answers: dict[str, tuple[str, str]] = {}
    for link in guard.links:
        if wire["hook_event_name"] not in link.reactors:
            continue
        try:
            reaction = await guard.react(link, wire, call)
            said, reason = _said(reaction)
        except HookFault as fault:
            reaction, said, reason = (
                Reaction(log=fault.log),
                "fault",
                f"The hook {link.name} {fault}.",
            )
        played.note(link.name, reaction.log, "" if link.observe else reaction.context)
        if not link.observe:
            answers.setdefault(said, (link.name, reason))
            if reaction.new_output is not None:
                wire = wire | {"tool_response": reaction.new_output}
    # A step that describes no result keeps the verdict on its call.
    counted = ("fault",) if step.event == "PreToolUse" else _PRECEDENCE
    if said := next((said for said in counted if said in answers), ""):
        played.said, (played.hook, played.reason) = said, answers[said]
        if said != "rewrite":
            played.verdict = "stop" if said == "stop" else "deny"


def _said(reaction: Reaction) -> tuple[str, str]:
    if reaction.end_turn:
        return "stop", reaction.stop_reason or reaction.block or ""
    if reaction.block:
        return "block", reaction.block
    return "pass" if reaction.new_output is None else "rewrite", ""


def _wire(step: TrialStep, call: Call) -> dict[str, Any]:
    event = "PostToolUse" if step.event == "PreToolUse" else step.event
    wire = {**call.wire, "cwd": call.cwd, "hook_event_name": event}
    if event == "Stop":
        return wire
    if event == "UserPromptSubmit":
        return wire | {"prompt": step.prompt}
    wire |= {key: getattr(call, key) for key in ("tool_name", "tool_input", "tool_use_id")}
    if call.agent_id:
        wire |= {"agent_id": call.agent_id, "agent_type": call.agent_type}
    if event == "PostToolUseFailure":
        return wire | {"error": str(step.result or "Exit code 1"), "is_interrupt": False}
    if call.tool_name == "Bash" and isinstance(step.result, str | None):
        output = {"stdout": step.result or "", "stderr": "", "interrupted": False}
        return wire | {"tool_response": output}
    return wire | {"tool_response": {} if step.result is None else step.result}
