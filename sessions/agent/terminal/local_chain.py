"""A spec's chain, built on this machine's disk."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hooks_registry.errors import HookboardError
from hooks_registry.facts.disk import Disk, on_machine
from hooks_registry.facts.scope import Area
from hooks_registry.registry.definitions import ChainedHook
from hooks_registry.secrecy.masking import Masker
from sessions.agent.guard_builder import file_scope, surroundings_of
from sessions.agent.guard_snapshot import GuardSnapshot
from sessions.agent.remote import wire
from sessions.isolation.patterns import search_rules


@dataclass(frozen=True)
class Place:
    """Where a terminal session works, and what its agent must not get."""

    folder: Path
    scratch: Path
    """A private folder that lasts as long as the process."""
    protected: Sequence[Path]
    masker: Masker


def refuse_sandboxed_hooks(hooks: Sequence[ChainedHook]) -> None:
    for hook in hooks:
        if hook.definition.kind == "command" and hook.definition.config["where"] == "sandbox":
            whose = "The baseline's" if hook.origin == "baseline" else "The"
            raise HookboardError(
                f"{whose} hook {hook.definition.name} must run in a sandbox, and a session in a "
                "terminal has none. Launch this spec in the dashboard, or ask an admin to change "
                "where the hook runs to Auto. It then runs on your machine, if you agree."
            )


class LocalChain:
    """The links for one conversation. They keep counts, so the next one needs its own."""

    def __init__(self, offer: wire.Offer, place: Place) -> None:
        self.spec, self.hooks = offer.spec, offer.chain
        refuse_sandboxed_hooks(self.hooks)
        self.masker, self.machine = Masker(parent=place.masker), Disk()
        with on_machine(self.machine):
            self.scope = file_scope(self.spec, place.folder, [*place.protected, place.scratch])
            surroundings = surroundings_of(
                self.spec, self.scope, terminal=True, masker=self.masker, seals=place.scratch
            )
            self.links = [hook.link(surroundings) for hook in self.hooks]
        self.masker.finders += [link.finds_secrets for link in self.links if link.finds_secrets]

    def is_of(self, offer: wire.Offer) -> bool:
        return (self.spec, self.hooks) == (offer.spec, offer.chain)

    @property
    def approvers(self) -> str:
        """Who answers its questions in the dashboard, if anyone does."""
        enforced = (hook.definition for hook in self.hooks if not hook.observe)
        who = [str(hook.approvers) for hook in enforced if hook.approvers]
        who += [] if self.spec.self_approval else ["another person"]
        return " or ".join(dict.fromkeys(who))

    @cached_property
    def search_rules(self) -> list[str]:
        """The deny rules that make the CLI's searches omit the closed files."""
        closed = [link.closes() for link in self.links if link.closes and not link.observe]
        workspace = self.scope.workspace
        paths = [
            *(path for one in closed for path in one.off_limits),
            *(str(path) for path in self.scope.protected if path not in workspace.parents),
        ]
        return search_rules([*self.scope.denied, *map(Area, paths)])

    def snapshot(self) -> GuardSnapshot:
        return GuardSnapshot(
            workspace=str(self.scope.workspace),
            home=os.path.expanduser("~"),
            machine=self.machine.facts,
            protected=list(map(str, self.scope.protected)),
            silent_hooks=[link.name for link in self.links if link.judge is None],
            terminal=True,
        )
