"""One session's chain with its state: the mode, who answers questions, and a stopped turn."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hooks_registry.calls import Call, HookEvent, Mode, Reaction, RunFacts, State, now, same_input
from hooks_registry.chain import Otherwise, decided_by, judge, judge_after_a_wait
from hooks_registry.decisions import Asker, ChainDecision, ChainStep, EventStep, Reply, states_after
from hooks_registry.facts.disk import Disk
from hooks_registry.facts.tools import NETWORK_ACCESS, PRESENT_PLAN, PUSH_BRANCH, WITH_BASH
from hooks_registry.links import HookFault, Link, Outcome, masks_results

logger = logging.getLogger(__name__)

_NO_NEW_HOST = "The run is in plan mode now, where no new host is opened."
_PLAN_APPROVED = ("approve", PRESENT_PLAN)
AFTER_A_STOP = "The turn was stopped at an earlier call."


class Guard:
    """Decides each tool call of one session: runs the chain, asks a person, and records the result.

    `catch_up` is awaited before each judging, so that a switch of mode holds from the very next
    call. `history` is what came of the run's earlier calls, for hooks that count, and
    `states` is what its hooks remembered of them.
    """

    def __init__(
        self,
        links: Sequence[Link],
        *,
        mode: Mode = "guided",
        otherwise: Otherwise = "allow",
        ask: Asker | None = None,
        record: Callable[[ChainDecision], Awaitable[None]] | None = None,
        catch_up: Callable[[], Awaitable[None]] | None = None,
        history: Iterable[Outcome] = (),
        states: Mapping[str, State] | None = None,
        run_facts: RunFacts | None = None,
        record_event: Callable[[Sequence[EventStep]], Awaitable[None]] | None = None,
    ) -> None:
        self.clock = now
        """Is read in turn, so the times on record give the order in which states changed."""
        self._record_event = record_event
        self.states = dict(states or {})
        """What each hook with state remembers, by the hook's name."""
        self.run_facts = run_facts or RunFacts()
        self.links = list(links)
        self.mode = mode
        self.otherwise = otherwise
        self.ask = ask
        self._record = record
        self._catch_up = catch_up
        self.stopped_by: ChainDecision | None = None
        """The decision that ended this turn. Every later call of the turn is denied."""
        # The CLI sends reading calls together; in turn, a stop reaches the calls behind it.
        self._one_at_a_time = asyncio.Lock()
        self._remembered: set[str] = set()
        if any(link.remember for link in links):
            for outcome in history:
                self.remember(outcome)

    @property
    def masks_results(self) -> bool:
        return masks_results(self.links)

    def new_turn(self) -> None:
        self.stopped_by = None

    async def decide(self, call: Call) -> ChainDecision:
        """Returns the final decision. A call is allowed only if that decision was stored."""
        async with self._one_at_a_time:
            decision = await self.evaluate(replace(call, at=self.clock()))
            if decision.verdict != "ask":
                return await self._conclude(decision)
        return await self.resolve_approval(decision)

    async def resolve_approval(self, question: ChainDecision) -> ChainDecision:
        """Asks a person about a call whose verdict is "ask", and records the final decision."""
        decision = question
        while True:
            try:
                decision = await self._put_to_a_person(decision)
            except asyncio.CancelledError:
                # The turn was interrupted, and the CLI no longer listens.
                withdrawn = answered(decision, Reply("withdrawn"))
                await asyncio.shield(self._conclude(_answer_to(question, withdrawn)))
                raise
            async with self._one_at_a_time:
                if decision.verdict == "allow":
                    decision = await self._recheck(decision)
                if decision.verdict != "ask":
                    return await self._conclude(_answer_to(question, decision))

    async def evaluate(self, call: Call) -> ChainDecision:
        """Returns the chain's decision. Nobody is asked, and nothing is recorded or counted."""
        call = replace(call, mode=await self._present_mode(), run_facts=self.run_facts)
        if call.tool_name == PUSH_BRANCH:
            # A person pushes after the turn, so someone can be asked even in an autonomous run.
            return await judge(self.links, call, states=self.states)
        if self.stopped_by is not None:
            return _after(self.stopped_by, ChainDecision(call, call.tool_input, "deny"))
        otherwise = "allow" if call.tool_name in WITH_BASH else self.otherwise
        decision = await judge(self.links, call, otherwise, self.states)
        unaskable = decision.verdict == "ask" and self.mode == "autonomous"
        return _unasked(decision) if unaskable else decision

    async def evaluate_and_count(self, call: Call) -> ChainDecision:
        """Like `evaluate`, but hooks count this call, and keep their state if it is allowed."""
        decision = self.apply_denial_limits(await self.evaluate(call))
        self._count(decision)
        return decision

    async def react(self, link: Link, wire: Mapping[str, Any], call: Call) -> Reaction:
        """Runs one hook on an event other than PreToolUse, and keeps its state, unrecorded.

        `call` is what `HookEvent.call` describes. It may raise `HookFault`.
        """
        reaction = await link.react(self._event_for(link, wire, call))
        if reaction.state is not None:
            self.states[link.name] = reaction.state
        return reaction

    async def react_all(
        self, wire: Mapping[str, Any], call: Call, among: Sequence[Link] | None = None
    ) -> list[EventStep]:
        """Runs each hook that answers this event, on the result as those before it left it.

        What hooks with state did is kept and recorded before any call is judged again.
        """
        asked = self.links if among is None else among
        links = [link for link in asked if wire["hook_event_name"] in link.reactors]
        places = [place for place, link in enumerate(links) if link.keeps_state]
        if not places:
            return await self._reactions(links, wire, call, [])
        # Slow hooks before and after those with state hold up no call, and delay no record.
        first, end = places[0], places[-1] + 1
        steps = await self._reactions(links[:first], wire, call, [])
        async with self._one_at_a_time:
            timed = replace(call, at=self.clock())
            steps = await self._reactions(links[first:end], wire, timed, steps)
            stateful = [step for step in steps if step.link.keeps_state]
            self.states |= states_after(stateful)
            if self._record_event is not None:
                await self._record_event(stateful)
        return await self._reactions(links[end:], wire, call, steps)

    async def _reactions(
        self, links: Sequence[Link], wire: Mapping[str, Any], call: Call, before: list[EventStep]
    ) -> list[EventStep]:
        """`before`, and a step for each of `links`."""
        steps = list(before)
        for link in links:
            for step in steps:
                if step.reaction.new_output is not None and not step.link.observe:
                    wire = {**wire, "tool_response": step.reaction.new_output}
            given = self._event_for(link, wire, call)
            try:
                steps.append(EventStep(link, given, await link.react(given)))
            except HookFault as fault:
                why = f"The hook {link.name} {fault}."
                steps.append(EventStep(link, given, Reaction(log=fault.log), why))
        return steps

    def _event_for(self, link: Link, wire: Mapping[str, Any], call: Call) -> HookEvent:
        state = self.states.get(link.name, {})
        return HookEvent(wire, replace(call, mode=self.mode, run_facts=self.run_facts, state=state))

    def _count(self, decision: ChainDecision) -> None:
        self.states |= decision.kept_states
        self.remember(decision.outcome())

    def remember(self, outcome: Outcome) -> None:
        """Tells the hooks what came of a call. Only a call's first decision counts."""
        if outcome.tool_name == NETWORK_ACCESS or outcome.tool_use_id in self._remembered:
            return
        if outcome.tool_use_id:
            self._remembered.add(outcome.tool_use_id)
        if outcome.reason.startswith(AFTER_A_STOP):
            outcome = replace(outcome, verdict="stop")
        for link in self.links:
            if link.remember and (link.judges_pushes or outcome.tool_name != PUSH_BRANCH):
                link.remember(outcome)

    def remembers(self, tool_use_id: str | None) -> bool:
        return tool_use_id in self._remembered

    def apply_denial_limits(self, decision: ChainDecision) -> ChainDecision:
        """Shows a denial to the hooks that count denials, since it ended the chain before them."""
        if self.stopped_by is not None or decision.call.tool_name in (NETWORK_ACCESS, PUSH_BRANCH):
            return decision
        for link in self.links:
            if link.on_denial and decision.verdict == "deny" and decision.source != "person":
                step = ChainStep(link, link.on_denial(decision.reason), again=False, seconds=0)
                if step.answer.verdict in ("deny", "stop"):
                    decision = replace(decision, steps=(*decision.steps, step))
                    decision = decision if link.observe else decided_by(step, decision)
        return decision

    async def _present_mode(self) -> Mode:
        if self._catch_up is not None:
            await self._catch_up()
        return self.mode

    async def _put_to_a_person(self, decision: ChainDecision) -> ChainDecision:
        while decision.verdict == "ask":
            if self.ask is None or self.mode == "autonomous":
                return _unasked(decision)
            try:
                reply = await self.ask(decision)
                planning = await self._present_mode() == "plan"
                approves_plan = (reply.answer, decision.call.tool_name) == _PLAN_APPROVED
                if planning and approves_plan and not _why_unsigned(decision, reply):
                    self.mode = "guided"
                shown, typed = decision.call.tool_input, reply.new_input
                unedited = typed is None or (same_input(typed, shown) and not reply.signed_for)
                if reply.answer != "approve" or unedited:
                    return answered(decision, reply)
            except Exception as error:
                logger.warning("A question could not be asked: %s", type(error).__name__)
                reason = f"{decision.reason} Asking failed ({error!r:.300}), so it was denied."
                return replace(decision, verdict="deny", reason=reason)
            decision = await self._judge_edit(decision, reply)
        return decision

    async def _judge_edit(self, asked: ChainDecision, reply: Reply) -> ChainDecision:
        assert reply.new_input is not None
        call = replace(asked.call, tool_input=reply.new_input, again=True, disk=Disk())
        async with self._one_at_a_time:
            judged = await self.evaluate(replace(call, at=self.clock()))
        judged = replace(
            judged,
            first_input=asked.first_input,
            steps=asked.steps + judged.steps,
            answered_by=reply.by,
            edited=True,
        )
        if judged.verdict in ("deny", "stop"):
            return judged
        # The approval covers the edit as typed, and only the questions the person was shown.
        as_typed = same_input(judged.call.tool_input, reply.new_input)
        as_shown = as_typed and _questions(judged) <= _questions(asked)
        if named := [step for step in asked.asks if step.link.name in reply.signed_for]:
            # They sign again even if their hook is now silent, or one could edit a call past it.
            asking = {step.link.name for step in judged.asks}
            asks = (*judged.asks, *(step for step in named if step.link.name not in asking))
            again = replace(judged, asks=asks, first_signature=reply if as_shown else None)
            return decided_by(asks[0], again)
        if judged.verdict == "allow" or as_shown:
            return answered(replace(judged, hook=asked.hook, version=asked.version), reply)
        return judged

    async def _recheck(self, approved: ChainDecision) -> ChainDecision:
        """The disk, the mode, the turn or a state may have changed while the question waited."""
        if self.stopped_by is not None:
            return _after(self.stopped_by, approved)
        call = replace(approved.call, mode=await self._present_mode(), again=True, disk=Disk())
        if call.tool_name == NETWORK_ACCESS:
            # It is no tool, so the built-ins have no say.
            closed = replace(approved, verdict="deny", reason=_NO_NEW_HOST, source="sandbox")
            return closed if call.mode == "plan" else approved
        again = await judge([link for link in self.links if link.builtin], call)
        steps = approved.steps + again.steps
        if again.verdict not in ("deny", "stop"):
            approved = replace(approved, steps=steps)
            if not approved.stateful_steps:
                return approved
            return await judge_after_a_wait(approved, replace(call, at=self.clock()), self.states)
        return replace(
            again,
            first_input=approved.first_input,
            steps=steps,
            answered_by=approved.answered_by,
            edited=approved.edited,
        )

    async def _conclude(self, decision: ChainDecision) -> ChainDecision:
        decision = await self._stored(self.apply_denial_limits(decision))
        self._count(decision)
        return decision

    async def _stored(self, decision: ChainDecision) -> ChainDecision:
        if decision.verdict == "stop":
            decision = replace(decision, end_turn=True)
        if decision.end_turn and self.stopped_by is None:
            self.stopped_by = _as_stop(decision)
        if self._record is None:
            return decision
        try:
            await self._record(decision)
        except Exception as error:
            logger.warning("A decision could not be stored: %s", type(error).__name__)
            reason = f"The decision could not be stored ({error!s:.300}), so the call was not run."
            return replace(
                decision,
                verdict="deny",
                reason=reason,
                hook="transcript",
                version=None,
                source="hook",
            )
        return decision


def _answer_to(question: ChainDecision, decision: ChainDecision) -> ChainDecision:
    """A question that the CLI raised keeps the source "cli": its call is already on record."""
    source = "cli" if question.source == "cli" else decision.source
    return replace(decision, question=question, source=source)


def _questions(decision: ChainDecision) -> set[tuple[str, str]]:
    return {(step.link.name, step.answer.reason) for step in decision.asks}


def _unasked(decision: ChainDecision) -> ChainDecision:
    reason = f"{decision.reason} Nobody can be asked in this run, so it was denied."
    return replace(decision, verdict="deny", reason=reason)


def _as_stop(decision: ChainDecision) -> ChainDecision:
    """A hook can end the turn without deciding the call; the stop is then that hook's."""
    enders = [step for step in decision.steps if step.answer.end_turn and not step.link.observe]
    if decision.verdict == "stop" or not enders:
        return decision
    stop = replace(enders[0], answer=replace(enders[0].answer, verdict="stop"))
    return replace(decided_by(stop, decision), answered_by=None)


def _after(stop: ChainDecision, decision: ChainDecision) -> ChainDecision:
    return replace(
        decision,
        verdict="deny",
        reason=f"{AFTER_A_STOP} {stop.reason}".strip(),
        hook=stop.hook,
        version=stop.version,
        source=stop.source,
        end_turn=True,
    )


def _why_unsigned(question: ChainDecision, reply: Reply) -> str | None:
    """A program's own `ask` callback knows no groups, so its approval cannot stand for theirs."""
    for link in (step.link for step in question.asks):
        if link.approvers and not (reply.signers and link.name in reply.signed_for):
            return f"The hook {link.name} needs {link.approvers}, who cannot be asked here."
    return None


def answered(decision: ChainDecision, reply: Reply) -> ChainDecision:
    note = f" Their note: {reply.note}" if reply.note else ""
    if reply.answer == "approve" and (why := _why_unsigned(decision, reply)):
        reply = Reply("unanswerable", why)
    decision = replace(decision, source="person", answered_by=reply.by, first_signature=None)
    match reply.answer:
        case "approve":
            told = f"A person approved this call.{note}" if note else ""
            context = "\n".join(filter(None, [decision.context, told]))
            reason = "A standing approval covers this call." if reply.standing else reply.note
            allowed = replace(decision, verdict="allow", reason=reason, context=context)
            signers = tuple(dict.fromkeys(decision.signers + reply.signers))
            return replace(allowed, answers=reply.answers or {}, signers=signers)
        case "unanswerable":
            reason = f"{decision.reason} {reply.note} So it was denied."
            return replace(decision, verdict="deny", reason=reason, source="hook")
        case "reject":
            return replace(decision, verdict="deny", reason=f"A person rejected this call.{note}")
        case "stop":
            return replace(decision, verdict="stop", reason=f"A person stopped the turn.{note}")
        case "expired":
            reason = f"{decision.reason} Nobody answered in time, so it was denied."
            return replace(decision, verdict="deny", reason=reason, source="expiry")
        case "withdrawn":
            reason = f"{decision.reason} The turn ended before anyone answered."
            return replace(decision, verdict="deny", reason=reason)
    raise ValueError(f"{reply.answer!r} is no answer")
