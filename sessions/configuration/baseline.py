"""Reading and changing the installation's baseline."""

from collections.abc import Sequence

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet

from hooks_registry.errors import Forbidden
from hooks_registry.models import Actor, Hook
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from sessions.configuration.files.warnings import secret_warnings
from sessions.configuration.specs import hooks_named, list_specs, observing
from sessions.models import Baseline, LogEntry, Secret
from sessions.models.revisions import Outdated
from sessions.record.change_log import log_change
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import HookUse


def get_baseline() -> Baseline:
    """The latest revision. Until one is saved, it is an empty revision 0."""
    return Baseline.objects.order_by("revision").last() or Baseline(revision=0, body={})


def current_baseline() -> BaselineDefinition:
    return get_baseline().definition


@transaction.atomic
def update_baseline(
    *, definition: BaselineDefinition, author: Actor, based_on: int | None = None
) -> Baseline:
    """`based_on` is the revision that the author saw. Saving no change makes no revision."""
    if author.role != "admin":
        raise Forbidden("Only an admin can change the baseline.")
    hooks_named(definition.hooks)
    before = get_baseline()
    if definition == before.definition:
        return before
    if based_on not in (None, before.revision):
        raise Outdated(f"{before.author or 'Someone'} saved the baseline while you were editing.")
    try:
        with transaction.atomic():
            saved = Baseline.objects.create(
                revision=before.revision + 1, body=definition.model_dump(mode="json"), author=author
            )
    except IntegrityError:
        raise Outdated("Someone else has just saved the baseline.") from None
    log_change(
        author, "changed", "baseline", "baseline", _difference(before.definition, definition)
    )
    return saved


def _difference(before: BaselineDefinition, after: BaselineDefinition) -> str:
    old, new = (
        {"hooks": _worded(each.hooks), "require_sandbox": "on" if each.require_sandbox else "off"}
        | {"own_sessions": each.own_sessions}
        for each in (before, after)
    )
    return "; ".join(f"{key}: {old[key]} → {new[key]}" for key in old if old[key] != new[key])


def _worded(uses: list[HookUse]) -> str:
    return ", ".join(f"{use.name}{' (observes)' * use.observe}" for use in uses) or "none"


def baseline_chain(
    baseline: BaselineDefinition, drafts: Sequence[HookDefinition] = ()
) -> list[ChainedHook]:
    """Its hooks at their present versions. A draft replaces the hook of its name."""
    names = set(baseline.names) - {draft.name for draft in drafts}
    stored = {hook.name: hook.version for hook in Hook.objects.active().filter(name__in=names)}
    numbers = {name: version.number for name, version in stored.items()}
    return [
        hook.model_copy(update={"version": numbers.get(hook.definition.name)})
        for hook in baseline.chain([*(version.definition for version in stored.values()), *drafts])
    ]


def baseline_warnings(baseline: BaselineDefinition, *, viewer: Actor) -> list[str]:
    """What would keep runs from starting under this baseline."""
    hooks = {hook.name: hook.version.definition for hook in Hook.objects.active()}
    own = [hooks[name] for name in baseline.names if name in hooks]
    needed = [name for hook in own for name in hook.typed_config().secrets_used]
    stored = set(Secret.objects.values_list("name", flat=True))
    found = [
        f"{warning} Until then, no run can start."
        for warning in secret_warnings("The baseline", needed, stored)
    ]
    for spec in (spec.definition for spec in list_specs(viewer=viewer)):
        if why := baseline.why_refused(spec, [*own, *(hooks[use.name] for use in spec.hooks)]):
            found.append(f"{why} It cannot be launched.")
    return found


def observers(*, viewer: Actor) -> list[tuple[str, str | None]]:
    """Each hook that observes, with its spec, or with None if it does so in the baseline."""
    baseline = current_baseline()
    return [
        *((use.name, None) for use in baseline.hooks if use.observe),
        *(pair for pair in observing(viewer=viewer) if pair[0] not in baseline.enforced),
    ]


def baseline_history() -> QuerySet[LogEntry]:
    """The changes to the baseline and to the hooks that it now has, newest first."""
    of_hooks = Q(kind="hook", action="changed", name__in=current_baseline().names)
    entries = LogEntry.objects.filter(Q(kind="baseline") | of_hooks)
    return entries.select_related("author").order_by("-id")
