"""The live chain, built for a past attempt from its record alone."""

from collections.abc import Sequence
from dataclasses import replace

from hooks_registry.facts.machine import on_machine
from hooks_registry.facts.scope import Area
from hooks_registry.guard import Guard
from hooks_registry.links import Link, Outcome
from hooks_registry.registry.definitions import ChainedHook
from sessions.agent.chains import built_in_links, file_scope, surroundings_of
from sessions.review.replay.recorded_calls import RecordedAnswers
from sessions.review.replay.recorded_disk import RecordedDisk
from sessions.review.replay.setting import Setting
from sessions.specs.definition import SpecDefinition

_NEVER_RECORDED = 0
"""In place of a version: no stored hook has it."""


class Rehearsal(Guard):
    def __init__(
        self,
        spec: SpecDefinition,
        chain: Sequence[ChainedHook],
        setting: Setting,
        *,
        private: bool,
        frozen: Sequence[ChainedHook],
        earlier: "Rehearsal | None",
    ) -> None:
        """`earlier` is of the run's attempt before, whose counts go on."""
        self.machine = RecordedDisk(setting.machine, setting)
        self.answers = RecordedAnswers()
        self._counting: dict[str, Link] = earlier._counting if earlier else {}
        with on_machine(self.machine):
            scope = file_scope(spec, setting.workspace, setting.protected)
            scope = replace(
                scope,
                readable=(*scope.readable, *map(Area, setting.attachments)),
                tool_results=tuple(setting.tool_results),
                box=setting.box if spec.sandbox.enabled else None,
            )
            self._surroundings = surroundings_of(spec, scope, setting.platform, private=private)
            links = built_in_links(spec, scope, setting.servers)
            for hook in chain:
                if not hook.observe:
                    code = hook.definition.runs_code
                    links.append(self._reused(hook, frozen, setting) if code else self._built(hook))
        links += [Link(name, self.answers.judge_for(name, None)) for name in setting.opener_hooks]
        self.reuses_answers = bool(setting.opener_hooks) or any(
            hook.definition.runs_code for hook in chain
        )
        super().__init__(links, otherwise=spec.otherwise)

    def remember(self, outcome: Outcome) -> None:
        """Put off until `conclude`: what came of a question is on record, not in the rehearsal."""

    def conclude(self, outcome: Outcome) -> None:
        super().remember(outcome)

    def has_concluded(self, tool_use_id: str | None) -> bool:
        return tool_use_id in self._remembered

    def _built(self, hook: ChainedHook) -> Link:
        link = hook.link(self._surroundings)
        return self._counting.setdefault(hook.model_dump_json(), link) if link.remember else link

    def _reused(self, hook: ChainedHook, frozen: Sequence[ChainedHook], setting: Setting) -> Link:
        """Never built: building one may import or read the user's code."""
        name, config = hook.definition.name, hook.definition.config
        same = (name, hook.definition.kind, config)
        versions = [
            then.version
            for then in frozen
            if (then.definition.name, then.definition.kind, then.definition.config) == same
        ]
        if config.get("event", "PreToolUse") != "PreToolUse" or (
            versions and name in setting.silent_hooks
        ):
            return Link(name)
        version = versions[0] if versions else _NEVER_RECORDED
        judge = self.answers.judge_for(name, version, config.get("matcher"))
        return Link(name, judge, version=hook.version, tighten_only=hook.tighten_only)
