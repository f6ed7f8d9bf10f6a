"""Creating, editing and deleting hooks."""

from typing import Any

from django.db import transaction

from hooks_registry import services as registry
from hooks_registry.definitions import HookDefinition
from hooks_registry.errors import Conflict, Forbidden
from hooks_registry.models import Hook
from sessions.models import Spec
from sessions.services.secrets import refuse_secret_values


def create_hook(*, definition: HookDefinition, author: Any) -> Hook:
    refuse_code_from_others(definition, author)
    refuse_secret_values(definition)
    return registry.add_hook(definition=definition, author=author)


def update_hook(
    *, name: str, definition: HookDefinition, author: Any, based_on: int | None = None
) -> Hook:
    refuse_code_from_others(definition, author)
    refuse_code_from_others(registry.get_hook(name=name).version.definition, author)
    refuse_secret_values(definition)
    return registry.add_version(name=name, definition=definition, author=author, based_on=based_on)


def refuse_code_from_others(definition: HookDefinition, author: Any) -> None:
    if definition.runs_code and author.role != "admin":
        raise Forbidden(
            f"A {definition.kind} hook runs outside the sandbox, so only an admin can save one."
        )


@transaction.atomic
def delete_hook(*, name: str) -> None:
    hook = registry.lock_hook(name=name)
    if users := [spec.name for spec in Spec.objects.active().filter(hooks=hook)]:
        raise Conflict(f"{name} is used by these specs: {', '.join(users)}. Remove it there first.")
    registry.archive_hook(hook=hook)
