"""Storing hooks. `sessions.configuration.hooks` adds the rules that concern specs and secrets."""

from collections.abc import Sequence

from django.db import IntegrityError, transaction
from django.utils import timezone

from hooks_registry.errors import Conflict, Invalid, NotFound
from hooks_registry.models import Actor, Hook, HookVersion
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.registry.examples import Example


def get_hook(*, name: str) -> Hook:
    hook = Hook.objects.active().filter(name=name).first()
    if hook is None:
        raise NotFound(f"There is no hook named {name}.")
    return hook


def add_hook(*, definition: HookDefinition, author: Actor) -> Hook:
    try:
        with transaction.atomic():
            hook = Hook.objects.create(name=definition.name)
            return _write_version(
                set_examples(hook, definition.examples or []), 1, definition, author
            )
    except IntegrityError:
        raise Conflict(f"A hook named {definition.name} already exists.") from None


@transaction.atomic
def add_version(
    *, name: str, definition: HookDefinition, author: Actor, based_on: int | None = None
) -> Hook:
    """`based_on` is the version that the author saw. Saving no change makes no version."""
    hook = lock_hook(name=name)
    current = hook.version
    if definition.name != name:
        raise Invalid.field("name", f"Specs refer to this hook as {name}, so its name stays.")
    if definition.examples is not None:
        set_examples(hook, definition.examples)
    if definition.with_examples(None) == current.definition:
        return hook
    if based_on not in (None, current.number):
        raise Conflict(f"{current.author} saved version {current.number} while you were editing.")
    return _write_version(hook, current.number + 1, definition, author)


def set_examples(hook: Hook, examples: Sequence[Example]) -> Hook:
    hook.examples = [example.model_dump(mode="json") for example in examples]
    hook.save(update_fields=["examples"])
    return hook


def lock_hook(*, name: str) -> Hook:
    return lock_hooks(names=[name])[0]


def lock_hooks(*, names: Sequence[str]) -> list[Hook]:
    """The hooks as they now are, held until the transaction ends."""
    named = Hook.objects.filter(name__in=names, archived_at=None)
    list(named.order_by("name").select_for_update().values("id"))
    found = {hook.name: hook for hook in named.active()}
    return [found.get(name) or get_hook(name=name) for name in names]


def archive_hook(*, hook: Hook) -> None:
    hook.archived_at = timezone.now()
    hook.save(update_fields=["archived_at"])


def _write_version(hook: Hook, number: int, definition: HookDefinition, author: Actor) -> Hook:
    body = definition.model_dump(mode="json", exclude={"examples"})
    hook.current = HookVersion.objects.create(hook=hook, number=number, body=body, author=author)
    hook.save(update_fields=["current"])
    return hook
