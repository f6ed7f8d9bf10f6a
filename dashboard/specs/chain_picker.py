"""The chain as it will run: what is locked on top, then hooks to tick and order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dashboard.ui.forms.control import ABSENT, Control, Entries
from hooks_registry.builtins import BUILT_INS
from sessions.configuration.hooks import list_hooks
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import HookUse

if TYPE_CHECKING:
    from hooks_registry.models import Hook


@dataclass(frozen=True, kw_only=True)
class ChainPicker(Control):
    """Ticks and orders hooks. The browser submits its checkboxes in the page's order."""

    template = "specs/chain_picker.html"

    hooks: "Mapping[str, Hook]"
    baseline: BaselineDefinition = field(default_factory=BaselineDefinition)
    locked: Sequence[HookUse] | None = None
    """At a launch, the spec's hooks."""
    heading: str = "Then these hooks, in order"
    offer: str = "Tick a hook to add it"

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        uses = [] if value is ABSENT else [HookUse.parse(use) for use in value]
        return {
            name: [use.name for use in uses],
            f"{name}.observe": [use.name for use in uses if use.observe],
        }

    def parse(self, entries: Entries, name: str) -> Any:
        observing = entries.get(f"{name}.observe", ())
        return [{"name": hook, "observe": hook in observing} for hook in entries.get(name, ())]

    def details(self, entries: Entries, name: str) -> dict[str, Any]:
        enforced = self.baseline.enforced
        own = [use for use in self.locked or () if use.name not in enforced]
        # A spec may list one of the baseline's hooks, for its allows. A launch gains nothing by it.
        locked = set() if self.locked is None else {*enforced, *(use.name for use in own)}
        ticked = [use for use in self.parse(entries, name) if use["name"] not in locked]
        placed = locked | {use["name"] for use in ticked}
        return {
            "built_ins": BUILT_INS,
            "baseline": [self._row(use.name, use.observe) for use in self.baseline.hooks],
            "locked": [self._row(use.name, use.observe) for use in own],
            "ticked": [self._row(**use) for use in ticked],
            "offered": [self._row(hook, False) for hook in self.hooks if hook not in placed],
        }

    def _row(self, name: str, observe: bool) -> dict[str, Any]:
        if name not in self.hooks:
            return {"name": name, "summary": "This hook has been deleted. Untick it."}
        version = self.hooks[name].version
        summary = version.definition.summary()
        row = {"name": name, "observe": observe, "version": version.number, "summary": summary}
        return row | {"in_baseline": name in self.baseline.enforced}


def active_hooks() -> "dict[str, Hook]":
    return {hook.name: hook for hook in list_hooks()}
