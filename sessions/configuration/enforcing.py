"""Putting a hook to work in a spec: to observe, or to decide."""

from django.db import transaction

from hooks_registry.errors import Conflict, NotFound
from hooks_registry.models import Actor
from sessions.configuration.specs import get_spec, update_spec
from sessions.models import Spec
from sessions.specs.definition import HookUse, SpecDefinition


def observing() -> list[tuple[str, str]]:
    """Each hook that observes, with the spec in which it does."""
    return sorted(
        (use.name, spec)
        for spec, uses in Spec.objects.active().values_list("name", "body__hooks")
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
