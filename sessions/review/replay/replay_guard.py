"""A guard for a past attempt, built from its record and never from this machine."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from hooks_registry.calls import Call, Mode, State, same_input
from hooks_registry.chain import judge, judge_after_a_wait
from hooks_registry.decisions import ChainDecision
from hooks_registry.facts.disk import on_machine
from hooks_registry.facts.scope import Area
from hooks_registry.guard import Guard
from hooks_registry.links import Link
from hooks_registry.protocol.wire import read_event_call
from hooks_registry.registry.definitions import ChainedHook
from sessions.agent.guard_builder import build_guard, file_scope, surroundings_of
from sessions.agent.guard_snapshot import GuardSnapshot
from sessions.review.replay.recorded_calls import RecordedAnswers, RecordedCall
from sessions.review.replay.recorded_events import RecordedEvent
from sessions.review.replay.snapshot import RecordedDisk
from sessions.specs.definition import SpecDefinition

_NEVER_RECORDED = 0
"""In place of a version: no stored hook has it."""
_MAX_RUNNING = 500
"""How many calls may await their results. A record may have no results at all."""


class ReplayGuard:
    """Judges recorded calls again. Hooks that run code answer as they did in the run.

    Hooks with state do run, and their states are rebuilt from the calls and events in order.
    """

    def __init__(
        self,
        spec: SpecDefinition,
        chain: Sequence[ChainedHook],
        snapshot: GuardSnapshot,
        *,
        private: bool,
        frozen: Sequence[ChainedHook],
        earlier: "ReplayGuard | None",
        author: str,
    ) -> None:
        """`frozen` is the chain that ran. `earlier` is of the previous attempt, and has counts."""
        self.machine = RecordedDisk(snapshot.machine, snapshot)
        self.answers = RecordedAnswers()
        self._snapshot = snapshot
        self._running: dict[str | None, RecordedCall] = {}
        self._unasked: list[datetime] = []
        self._when_asked: dict[datetime, dict[str, State] | None] = {}
        self.state_guessed: bool = earlier.state_guessed if earlier else False
        """Whether a state rests on an event that was pieced together from the transcript."""
        self._counting: dict[str, Link] = earlier._counting if earlier else {}
        with on_machine(self.machine):
            scope = file_scope(spec, snapshot.workspace, snapshot.protected)
            scope = replace(
                scope,
                readable=(*scope.readable, *map(Area, snapshot.attachments)),
                tool_results=tuple(snapshot.tool_results),
                box=snapshot.box if spec.sandbox.enabled else None,
            )
            self._surroundings = surroundings_of(
                spec, scope, snapshot.platform, terminal=snapshot.terminal, private=private
            )
            hooks = [
                self._reused(hook, frozen, snapshot)
                if hook.definition.runs_code
                else self._built(hook)
                for hook in chain
            ]
            self._stateful = [
                h.definition for link, h in zip(hooks, chain, strict=True) if link.keeps_state
            ]
            # What a hook learns while it observes counts once a follow-up enforces it.
            hooks = [
                link
                for link, h in zip(hooks, chain, strict=True)
                if link.keeps_state or not h.observe
            ]
            added = [Link(n, self.answers.judge_for(n, None)) for n in snapshot.opener_hooks]
            self.guard: Guard = build_guard(
                spec,
                scope,
                hooks,
                callbacks=added,
                servers=snapshot.servers,
                terminal=snapshot.terminal,
                states=earlier.guard.states if earlier else None,
                author=author,
            )
        self.keeps_state = any(link.keeps_state for link in hooks)
        self.events = {event for link in hooks for event in link.reactors}
        """The events other than PreToolUse that its hooks with state answer."""
        self.reuses_answers = bool(snapshot.opener_hooks) or any(
            hook.definition.runs_code for hook in chain
        )

    async def evaluate(self, row: RecordedCall, call: Call, mode: Mode) -> ChainDecision:
        """Does not count the call: only the record knows how a question was answered."""
        self.guard.mode = mode
        self.answers.turn_to(row)
        present, then = self.guard.states, self._when_asked.get(row.chain_at) if row.asked else None
        self.guard.states = present if then is None else then
        try:
            return self.guard.apply_denial_limits(await self.guard.evaluate(call))
        finally:
            self.guard.states = present

    def remembers_like(self, other: "ReplayGuard") -> bool:
        """Whether the same call would now change the states of both in the same way."""
        mine, theirs = (
            (one._stateful, one.guard.run_facts, one.guard.states) for one in (self, other)
        )
        return mine == theirs

    def expect_questions(self, times: Iterable[datetime]) -> None:
        """A question is on record where it was answered, but was judged with earlier states."""
        self._unasked = sorted(times, reverse=True)
        self._when_asked = dict.fromkeys(self._unasked)

    def passed(self, row: RecordedCall) -> None:
        if row.asked:
            self._when_asked.pop(row.chain_at, None)

    async def let_run(
        self, row: RecordedCall, call: Call, judged: ChainDecision | None = None
    ) -> None:
        """Keeps the hooks' changes for a call that runs. `judged` spares judging it again."""
        if not self.keeps_state:
            return
        judged = judged or await self._judged_again(row, call)
        self._advance_to(row.decided_at)
        self.guard.states |= judged.new_states
        if self.events:
            self._running[row.tool_use_id] = row
        if len(self._running) > _MAX_RUNNING:
            del self._running[next(iter(self._running))]

    async def _judged_again(self, row: RecordedCall, call: Call) -> ChainDecision:
        self.answers.turn_to(row)
        # Hooks that count calls are not pure, and have had their say.
        links = [link for link in self.guard.links if not link.remember]
        call, states = replace(call, run_facts=self.guard.run_facts), self.guard.states
        if not row.asked or not same_input(call.tool_input, row.given_input):
            return await judge(links, call, states=states)
        # As in the run, only the hooks with state judge after the wait, each on its last input.
        then = self._when_asked.get(row.chain_at)
        question = await judge(
            links, replace(call, at=row.chain_at), states=states if then is None else then
        )
        return await judge_after_a_wait(question, call, states)

    async def react(self, event: RecordedEvent, mode: Mode) -> None:
        """Repeats an event, unless it is the result of a call that this chain denies."""
        if event.wire["hook_event_name"] not in self.events:
            return
        call_id = event.wire.get("tool_use_id")
        row = self._running.pop(call_id, None) if call_id else None
        if call_id and row is None:
            return
        wire = event.completed(row, self._snapshot.workspace)
        facts = row.disk if row and event.disk is None else event.disk
        disk = RecordedDisk(facts or {}, self._snapshot, wire["cwd"])
        self._advance_to(event.at)
        self.guard.mode, self.guard.clock = mode, lambda: event.at
        call = read_event_call(wire, home=self._snapshot.home, disk=disk)
        steps = await self.guard.react_all(wire, call)
        self.state_guessed |= event.rebuilt and any(s.reaction.state is not None for s in steps)

    def _advance_to(self, at: datetime) -> None:
        """Notes the present states for each question that was asked before `at`."""
        while self._unasked and self._unasked[-1] < at:
            if (asked := self._unasked.pop()) in self._when_asked:
                self._when_asked[asked] = dict(self.guard.states)

    def _built(self, hook: ChainedHook) -> Link:
        link = hook.link(self._surroundings)
        link = link if link.keeps_state else replace(link, reactors={})
        return self._counting.setdefault(hook.model_dump_json(), link) if link.remember else link

    def _reused(
        self, hook: ChainedHook, frozen: Sequence[ChainedHook], snapshot: GuardSnapshot
    ) -> Link:
        """Stands in for a hook that runs code, since building one may import that code."""
        name, config = hook.definition.name, hook.definition.config
        same = (name, hook.definition.kind, config)
        versions = [
            then.version
            for then in frozen
            if (then.definition.name, then.definition.kind, then.definition.config) == same
        ]
        if config.get("event", "PreToolUse") != "PreToolUse" or (
            versions and name in snapshot.silent_hooks
        ):
            return Link(name)
        version = versions[0] if versions else _NEVER_RECORDED
        judge = self.answers.judge_for(name, version, config.get("matcher"))
        return hook.placed(Link(judge=judge))
