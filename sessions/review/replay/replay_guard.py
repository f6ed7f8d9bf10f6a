"""A guard for a past attempt, built from its record and never from this machine."""

from collections.abc import Sequence
from dataclasses import replace

from hooks_registry.calls import Call, Mode
from hooks_registry.decisions import ChainDecision
from hooks_registry.facts.disk import on_machine
from hooks_registry.facts.scope import Area
from hooks_registry.links import Link
from hooks_registry.registry.definitions import ChainedHook
from sessions.agent.guard_builder import build_guard, file_scope, surroundings_of
from sessions.review.replay.recorded_calls import RecordedAnswers, RecordedCall
from sessions.review.replay.snapshot import GuardSnapshot, RecordedDisk
from sessions.specs.definition import SpecDefinition

_NEVER_RECORDED = 0
"""In place of a version: no stored hook has it."""


class ReplayGuard:
    """Judges recorded calls again. Hooks that run code answer as they did in the run."""

    def __init__(
        self,
        spec: SpecDefinition,
        chain: Sequence[ChainedHook],
        snapshot: GuardSnapshot,
        *,
        private: bool,
        frozen: Sequence[ChainedHook],
        earlier: "ReplayGuard | None",
    ) -> None:
        """`frozen` is the chain that ran. `earlier` is of the previous attempt, and has counts."""
        self.machine = RecordedDisk(snapshot.machine, snapshot)
        self.answers = RecordedAnswers()
        self._counting: dict[str, Link] = earlier._counting if earlier else {}
        with on_machine(self.machine):
            scope = file_scope(spec, snapshot.workspace, snapshot.protected)
            scope = replace(
                scope,
                readable=(*scope.readable, *map(Area, snapshot.attachments)),
                tool_results=tuple(snapshot.tool_results),
                box=snapshot.box if spec.sandbox.enabled else None,
            )
            self._surroundings = surroundings_of(spec, scope, snapshot.platform, private=private)
            hooks = [
                self._reused(hook, frozen, snapshot)
                if hook.definition.runs_code
                else self._built(hook)
                for hook in chain
                if not hook.observe
            ]
            added = [Link(n, self.answers.judge_for(n, None)) for n in snapshot.opener_hooks]
            self.guard = build_guard(spec, scope, hooks, callbacks=added, servers=snapshot.servers)
        self.reuses_answers = bool(snapshot.opener_hooks) or any(
            hook.definition.runs_code for hook in chain
        )

    async def evaluate(self, row: RecordedCall, call: Call, mode: Mode) -> ChainDecision:
        """Does not count the call: only the record knows how a question was answered."""
        self.guard.mode = mode
        self.answers.turn_to(row)
        return self.guard.apply_denial_limits(await self.guard.evaluate(call))

    def _built(self, hook: ChainedHook) -> Link:
        link = hook.link(self._surroundings)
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
