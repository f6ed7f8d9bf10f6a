"""What saving a replay's draft would change. An admin may be saving what an operator wrote."""

from typing import TYPE_CHECKING

from dashboard.ui.rendering.diffs import diff, folded
from dashboard.ui.rendering.inputs import InputDisplay
from sessions.configuration.files.tidy import Definition, as_yaml, tidy
from sessions.configuration.hooks import find_hook
from sessions.configuration.secrets import current_masker
from sessions.configuration.specs import find_spec
from sessions.review.replay.request import ReplayRequest

if TYPE_CHECKING:
    from hooks_registry.models import Actor
    from hooks_registry.registry.definitions import HookDefinition


def draft_changes(
    asked: ReplayRequest, hooks: list["HookDefinition"], viewer: "Actor"
) -> list[tuple[str, InputDisplay]]:
    """By name, a diff of each drafted hook and spec against the stored one."""
    pairs: list[tuple[str, Definition | None, Definition]] = []
    for hook in hooks:
        stored = find_hook(name=hook.name)
        before = stored.definition if stored else None
        kept = before.examples if before and hook.examples is None else hook.examples
        pairs.append((hook.name, before, hook.with_examples(kept)))
    if draft := asked.draft_spec:
        spec = find_spec(name=asked.replaces_spec or "", viewer=viewer)
        pairs.append((draft.name, spec.definition if spec else None, draft))
    masker = current_masker()

    def text(definition: Definition | None) -> str:
        return as_yaml(masker.value(tidy(definition))) if definition else ""

    return [
        (name, InputDisplay(style="diff", lines=folded(diff(text(old), text(new)))))
        for name, old, new in pairs
        if text(old) != text(new)
    ]
