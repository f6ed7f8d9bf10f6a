"""Runs one call through the links in order, and combines their answers into a decision."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from hooks_registry.builtins.modes import STEPPING
from hooks_registry.calls import PASS, Answer, Call, State, Verdict, deny, same_input
from hooks_registry.decisions import ChainDecision, ChainStep
from hooks_registry.facts.tools import PUSH_BRANCH
from hooks_registry.links import Link

Otherwise = Literal["allow", "ask", "deny"]

PRECEDENCE: tuple[Verdict, ...] = ("stop", "deny", "ask", "allow")

_OTHERWISE_REASONS = {
    "allow": "",
    "ask": "No hook allowed this call, and this spec asks about all such calls.",
    "deny": "No hook allowed this call, and this spec denies all such calls.",
}
_NO_OBJECTION = "No hook objects to this push."


async def judge(
    links: Sequence[Link],
    call: Call,
    otherwise: Otherwise = "allow",
    states: Mapping[str, State] | None = None,
) -> ChainDecision:
    """`states` is what each hook remembers, by name. Judging does not change it."""
    chain = _Judging(call, states or {})
    if call.tool_name != PUSH_BRANCH:
        await chain.run(links)
        return chain.decision(otherwise)
    await chain.run([link for link in links if link.judges_pushes])
    decision = chain.decision("allow")
    return decision if decision.hook else replace(decision, source="hook", reason=_NO_OBJECTION)


class _Judging:
    """One call's way through the chain. `standing` has each link's answer that counts."""

    def __init__(self, call: Call, states: Mapping[str, State]) -> None:
        self.call = call
        self.states = states
        self.first_input = call.tool_input
        self.steps: list[ChainStep] = []
        self.standing: dict[int, ChainStep] = {}

    async def run(self, links: Sequence[Link]) -> None:
        last_rewriter = 0
        for place, link in enumerate(links):
            answer = await self._consult(place, link, self.call)
            if answer is None:
                continue
            if answer.verdict in ("deny", "stop"):
                return
            if answer.new_input is not None:
                self.call = replace(self.call, tool_input=answer.new_input)
                last_rewriter = place

        # Those before the last rewriter have not yet seen the input that would run.
        again = replace(self.call, again=True) if last_rewriter else self.call
        for place, link in enumerate(links[:last_rewriter]):
            first = self.standing.get(place)
            answer = await self._consult(place, link, again)
            if answer is None or first is None:
                continue
            if answer.verdict in ("deny", "stop"):
                return
            if answer.new_input is not None:
                clash = deny(
                    f"The hooks {link.name} and {links[last_rewriter].name} rewrite this input "
                    "in different ways, so the call was not run."
                )
                self.steps[-1] = self.standing[place] = replace(self.steps[-1], answer=clash)
                return
            if first.answer.verdict == "ask" and answer.verdict != "ask":
                self.standing[place] = first

    async def _consult(self, place: int, link: Link, call: Call) -> Answer | None:
        """The hook's answer, or None if it has no say."""
        if link.judge is None:
            return None
        step = await consult(link, call, self.states)
        self.steps.append(step)
        if link.observe:
            return None
        self.standing[place] = step
        return step.answer

    def decision(self, otherwise: Otherwise) -> ChainDecision:
        standing = [step for step in self.standing.values() if step.answer is not PASS]
        decision = ChainDecision(
            self.call,
            self.first_input,
            otherwise,
            _OTHERWISE_REASONS[otherwise],
            source="otherwise",
            steps=tuple(self.steps),
            asks=tuple(step for step in standing if step.answer.verdict == "ask"),
            end_turn=any(step.answer.end_turn for step in standing),
            context="\n".join(step.answer.context for step in standing if step.answer.context),
        )
        if otherwise == "deny" and all(map(_opens_nothing, standing)):
            return replace(decision, asks=())
        for verdict in PRECEDENCE:
            for step in standing:
                if step.answer.verdict == verdict:
                    return decided_by(step, decision)
        return decision


async def judge_after_a_wait(
    approved: ChainDecision, call: Call, states: Mapping[str, State]
) -> ChainDecision:
    """Has the hooks with state judge an approved call again, since others ran while it waited.

    `call` has the present time, mode and disk. The verdict is "ask" only for a new question.
    """
    steps = list(approved.steps)
    asks: list[ChainStep] = []
    new_asks: list[ChainStep] = []
    for then in approved.stateful_steps:
        assert then.given is not None
        # A hook that rewrote the call gets the input that it had then, not its own rewrite.
        step = await consult(then.link, replace(call, tool_input=then.given.tool_input), states)
        step.answer = _as_approved(step, then)
        steps.append(step)
        if step.link.observe:
            continue
        if step.answer.verdict in ("deny", "stop"):
            return decided_by(step, replace(approved, call=call, steps=tuple(steps)))
        if step.answer.verdict == "ask":
            shown = [asker.answer.reason for asker in approved.asks if asker.link is step.link]
            # With the same state, other words come only from the clock, and would never end.
            unmoved = shown and then.given.state == states.get(step.link.name, {})
            (asks if unmoved or step.answer.reason in shown else new_asks).append(step)
    ends = any(s.answer.end_turn and not s.link.observe for s in steps[len(approved.steps) :])
    decision = replace(approved, call=call, steps=tuple(steps), end_turn=approved.end_turn or ends)
    if not new_asks:
        return decision
    return decided_by(new_asks[0], replace(decision, asks=(*new_asks, *asks), answered_by=None))


def _as_approved(step: ChainStep, then: ChainStep) -> Answer:
    """The step's answer, given that the approved input can no longer change."""
    answer = step.answer
    if answer.new_input is None or answer.verdict in ("deny", "stop"):
        return answer
    if same_input(answer.new_input, then.answer.new_input) or step.link.observe:
        return replace(answer, new_input=None)
    reason = (
        f"The hook {step.link.name} would now change the input that was approved, so the call was "
        "not run. Make the call again."
    )
    return replace(answer, verdict="deny", reason=reason, new_input=None)


async def consult(link: Link, call: Call, states: Mapping[str, State]) -> ChainStep:
    given = replace(call, state=states.get(link.name, {})) if link.keeps_state else None
    started = time.perf_counter()
    answer = await link.consult(given or call)
    return ChainStep(link, answer, call.again, time.perf_counter() - started, given)


def _opens_nothing(step: ChainStep) -> bool:
    """Whether `otherwise: deny` still holds. A question that an operator added cannot lift it."""
    added = step.link.tighten_only or step.answer is STEPPING
    return step.answer.verdict is None or (added and step.answer.verdict == "ask")


def decided_by(step: ChainStep, decision: ChainDecision) -> ChainDecision:
    verdict, name = step.answer.verdict, step.link.name
    assert verdict is not None
    return replace(
        decision,
        verdict=verdict,
        reason=step.answer.reason or _UNEXPLAINED[verdict].format(name),
        hook=name,
        version=step.link.version,
        source="hook",
    )


_UNEXPLAINED = {
    "allow": "",
    "ask": "The hook {} asks about this call.",
    "deny": "The hook {} denied this call.",
    "stop": "The hook {} stopped the turn.",
}
