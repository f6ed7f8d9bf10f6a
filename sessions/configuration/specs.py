"""Creating, editing and deleting specs, and attaching hooks to them."""

import itertools
from collections.abc import Sequence

from django.db import IntegrityError, transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from hooks_registry.errors import Conflict, Invalid, NotFound
from hooks_registry.models import Actor, Hook
from hooks_registry.registry.storing import lock_hooks
from sessions.base import presence
from sessions.configuration.roots import allowed_folder, distant_folder
from sessions.configuration.secrets import refuse_secret_values
from sessions.models import Schedule, Spec
from sessions.record.change_log import changed_keys, log_change
from sessions.specs.definition import HookUse, SpecDefinition
from sessions.specs.field_types import is_in_workspace


def list_specs(*, viewer: Actor | None = None) -> QuerySet[Spec]:
    """Those that have not been deleted, by name. Only an admin's service leaves out `viewer`."""
    return Spec.objects.active().visible_to(viewer) if viewer else Spec.objects.active()


def list_spec_names(*, viewer: Actor | None = None) -> list[str]:
    return list(list_specs(viewer=viewer).values_list("name", flat=True))


def specs_with_run_counts(*, viewer: Actor) -> QuerySet[Spec]:
    return list_specs(viewer=viewer).annotate(run_count=Count("runs"))


def specs_using(*, hook: Hook, viewer: Actor) -> list[Spec]:
    return list(list_specs(viewer=viewer).filter(hooks=hook))


def find_spec(*, name: str, viewer: Actor | None = None) -> Spec | None:
    return list_specs(viewer=viewer).filter(name=name).first()


def get_spec(*, name: str, viewer: Actor | None = None) -> Spec:
    spec = find_spec(name=name, viewer=viewer)
    if spec is None:
        raise NotFound(f"There is no spec named {name}.")
    return spec


def spec_asked_for(name: str, viewer: Actor) -> Spec:
    """The spec that a request names in its `spec` field."""
    try:
        return get_spec(name=name, viewer=viewer)
    except NotFound as error:
        raise Invalid.field("spec", str(error)) from None


@transaction.atomic
def create_spec(*, definition: SpecDefinition, author: Actor) -> Spec:
    return _save(Spec(), definition, author)


@transaction.atomic
def update_spec(
    *, name: str, definition: SpecDefinition, author: Actor, based_on: int | None = None
) -> Spec:
    """`based_on` is the revision that the author saw. A new name renames the spec."""
    spec = Spec.objects.select_for_update().get(pk=get_spec(name=name).pk)
    if based_on not in (None, spec.revision):
        raise Conflict(f"{spec.author} saved this spec while you were editing.")
    spec.revision += 1
    Schedule.objects.filter(spec=name).update(spec=definition.name)
    return _save(spec, definition, author)


def duplicate_of(*, name: str) -> SpecDefinition:
    """An unsaved copy under a free name."""
    taken = set(list_spec_names())
    names = (f"{name[:54]}-copy{f'-{n}' if n > 1 else ''}" for n in itertools.count(1))
    free = next(candidate for candidate in names if candidate not in taken)
    return get_spec(name=name).definition.model_copy(update={"name": free})


@transaction.atomic
def delete_spec(*, name: str, author: Actor) -> None:
    Spec.objects.filter(pk=get_spec(name=name).pk).update(archived_at=timezone.now())
    log_change(author, "deleted", "spec", name)


def hooks_named(uses: Sequence[HookUse]) -> list[Hook]:
    """The named hooks, locked until the transaction ends so that none is deleted meanwhile."""
    try:
        return lock_hooks(names=[use.name for use in uses])
    except NotFound as error:
        raise Invalid.field("hooks", str(error)) from None


def check_folders(spec: SpecDefinition) -> None:
    if folder := spec.workspace.folder:
        allowed_folder(folder, "workspace.url" if spec.workspace.url else "workspace.path")


def check_skills(spec: SpecDefinition) -> None:
    for folder in itertools.filterfalse(is_in_workspace, spec.skills):
        allowed_folder(folder, "skills")


def _save(spec: Spec, definition: SpecDefinition, author: Actor) -> Spec:
    refuse_secret_values(definition)
    before = spec.definition if spec.pk else None
    # A flaw that is stored already must not keep a guard from being added.
    if flaws := [flaw for flaw in definition.flaws() if not before or flaw not in before.flaws()]:
        raise Invalid(dict(flaws))
    # A folder that is away for now must not keep a guard from being added; a launch checks it.
    if before is None or _places(before) != _places(definition):
        _check_places(definition)
    hooks = hooks_named(definition.hooks)
    spec.name, spec.body, spec.author = definition.name, definition.model_dump(mode="json"), author
    try:
        with transaction.atomic():
            spec.save()
    except IntegrityError:
        raise Conflict(f"A spec named {definition.name} already exists.") from None
    spec.hooks.set(hooks)
    if before is None:
        log_change(author, "created", "spec", spec.name)
    elif difference := _difference(before, definition):
        log_change(author, "changed", "spec", spec.name, difference)
    return spec


def _places(spec: SpecDefinition) -> tuple[object, ...]:
    return spec.workspace, spec.skills, spec.queue


def _check_places(spec: SpecDefinition) -> None:
    if presence.shares_disk(spec.queue):
        check_folders(spec)
        check_skills(spec)
    elif spec.workspace.source == "in_place":
        distant_folder(spec.workspace.path or "", "workspace.path")


def _difference(before: SpecDefinition, after: SpecDefinition) -> str:
    """The keys that changed, with the values of those that are names or choices."""
    old, new = (
        spec.model_dump(mode="json")
        | {
            "hooks": ", ".join(f"{use.name}{' (observes)' * use.observe}" for use in spec.hooks)
            or "none",
            "access": str(spec.access),
        }
        for spec in (before, after)
    )
    spelled = [
        f"{key}: {old.pop(key)} → {new.pop(key)}"
        for key in ("name", "mode", "otherwise", "self_approval", "hooks", "access")
        if old[key] != new[key]
    ]
    return "; ".join(filter(None, [*spelled, changed_keys(old, new)]))


def observing(*, viewer: Actor) -> list[tuple[str, str]]:
    """Each hook that observes, with the spec in which it does."""
    return sorted(
        (use.name, spec)
        for spec, uses in list_specs(viewer=viewer).values_list("name", "body__hooks")
        for use in map(HookUse.parse, uses or [])
        if use.observe
    )


@transaction.atomic
def attach_hook(*, spec: str, use: HookUse, author: Actor) -> Spec:
    """Adds the hook at the end of the spec's chain, unless the spec has it already."""
    stored = Spec.objects.select_for_update().get(pk=get_spec(name=spec).pk)
    body = stored.definition.model_dump(mode="json")
    if any(each.name == use.name for each in stored.definition.hooks):
        raise Conflict(f"{spec} uses {use.name} already.")
    definition = SpecDefinition.parse(body | {"hooks": [*body["hooks"], use.model_dump()]})
    return update_spec(name=spec, definition=definition, author=author)


@transaction.atomic
def enforce_hook(*, spec: str, hook: str, author: Actor) -> Spec:
    """Switches an observing hook to enforcing, for runs launched from now on."""
    stored = Spec.objects.select_for_update().get(pk=get_spec(name=spec).pk)
    definition = stored.definition
    if hook not in (use.name for use in definition.hooks):
        raise NotFound(f"The spec {spec} does not use a hook named {hook}.")
    uses = [HookUse(name=hook) if use.name == hook else use for use in definition.hooks]
    if uses == list(definition.hooks):
        return stored
    return update_spec(
        name=spec, definition=definition.model_copy(update={"hooks": uses}), author=author
    )
