"""The baseline as files, forms and the API describe it, and its place in a chain."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from hooks_registry.errors import Invalid
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from hooks_registry.registry.schema import Schema
from sessions.specs.definition import HookUses, SpecDefinition


class BaselineDefinition(Schema):
    """What holds for every run of an installation, whatever its spec says."""

    hooks: HookUses = Field(
        [], description="They judge each call after the built-ins. Their allows are ignored."
    )
    require_sandbox: bool = Field(
        False,
        title="Require the sandbox",
        description="A spec that would run commands with its sandbox off cannot be launched or "
        "followed up. Stdio MCP servers and hooks on the host still run outside it.",
    )
    own_sessions: Literal["auto", "on", "off"] = Field(
        "auto",
        title="Sessions that people start themselves",
        description="In a terminal or an SDK program, where the server cannot ensure a sandbox. "
        "Auto is on, unless the sandbox is required.",
    )

    @property
    def allows_own_sessions(self) -> bool:
        return (
            not self.require_sandbox if self.own_sessions == "auto" else self.own_sessions == "on"
        )

    @property
    def names(self) -> list[str]:
        return [use.name for use in self.hooks]

    @property
    def enforced(self) -> list[str]:
        return [use.name for use in self.hooks if not use.observe]

    def chain(self, defined: Sequence[HookDefinition]) -> list[ChainedHook]:
        by_name = {definition.name: definition for definition in defined}
        for name in self.names:
            if name not in by_name:
                raise Invalid.field("baseline", f"The baseline uses {name}, which is no hook.")
        return [
            ChainedHook(definition=by_name[use.name], observe=use.observe, origin="baseline")
            for use in self.hooks
        ]

    def why_refused(self, spec: SpecDefinition, hooks: Sequence[HookDefinition]) -> str | None:
        """Why the spec may not run with these hooks, if it may not."""
        # With the sandbox off, a command hook would run the workspace's code on the host.
        runs_commands = spec.runs_commands or any(hook.kind == "command" for hook in hooks)
        if self.require_sandbox and runs_commands and not spec.sandbox.enabled:
            return f"The baseline requires the sandbox, and the spec {spec.name} turns it off."
        return None


def in_force(chain: Sequence[ChainedHook]) -> list[ChainedHook]:
    """The chain with one link for a hook that both the baseline and the run list.

    The baseline's link stays, unless it only observes what the run enforces. Its allows count
    only where the spec enforces that hook too, since they are then the spec's own.
    """
    baseline = [hook for hook in chain if hook.origin == "baseline"]
    own = [hook for hook in chain if hook.origin != "baseline"]
    enforced = {hook.definition.name for hook in own if not hook.observe}
    granting = {hook.definition.name for hook in own if hook.origin == "spec" and not hook.observe}
    kept = {
        name: hook.model_copy(update={"tighten_only": name not in granting})
        for hook in baseline
        if (name := hook.definition.name) not in enforced or not hook.observe
    }
    return [*kept.values(), *(hook for hook in own if hook.definition.name not in kept)]
