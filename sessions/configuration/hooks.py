"""Creating, editing and deleting hooks, and reading their versions."""

from django.db import transaction
from django.db.models import Count, Prefetch, Q, QuerySet

from hooks_registry.errors import Conflict, Forbidden, NotFound
from hooks_registry.models import Actor, Hook, HookVersion
from hooks_registry.registry import storing as registry
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.baseline import current_baseline
from sessions.configuration.secrets import refuse_secret_values
from sessions.configuration.specs import list_specs, specs_using
from sessions.models import Attempt, Run, Spec
from sessions.record.change_log import changed_keys, log_change


def list_hooks() -> QuerySet[Hook]:
    """Those that have not been deleted, by name."""
    return Hook.objects.active()


def hooks_with_specs(*, viewer: Actor) -> QuerySet[Hook]:
    """`hook.specs.all()` then gives the specs that use a hook, with no further query."""
    return list_hooks().prefetch_related(Prefetch("specs", list_specs(viewer=viewer)))


def find_hook(*, name: str) -> Hook | None:
    return list_hooks().filter(name=name).first()


def get_hook(*, name: str) -> Hook:
    if (hook := find_hook(name=name)) is None:
        raise NotFound(f"There is no hook named {name}.")
    return hook


@transaction.atomic
def create_hook(*, definition: HookDefinition, author: Actor) -> Hook:
    refuse_code_from_others(definition, author)
    refuse_secret_values(definition)
    hook = registry.add_hook(definition=definition, author=author)
    log_change(author, "created", "hook", hook.name, definition.kind)
    return hook


@transaction.atomic
def update_hook(
    *, name: str, definition: HookDefinition, author: Actor, based_on: int | None = None
) -> Hook:
    refuse_code_from_others(definition, author)
    before = registry.lock_hook(name=name).version
    refuse_code_from_others(before.definition, author)
    refuse_secret_values(definition)
    hook = registry.add_version(name=name, definition=definition, author=author, based_on=based_on)
    if hook.version != before:
        keys = changed_keys(before.body, hook.version.body)
        log_change(author, "changed", "hook", name, f"Version {hook.version.number}: {keys}")
    return hook


def refuse_code_from_others(definition: HookDefinition, author: Actor) -> None:
    if definition.runs_code and author.role != "admin":
        raise Forbidden(
            f"A {definition.kind} hook runs outside the sandbox, so only an admin can save one."
        )


@transaction.atomic
def delete_hook(*, name: str, author: Actor) -> None:
    hook = registry.lock_hook(name=name)
    if name in current_baseline().names:
        raise Conflict(f"{name} is in the baseline. Remove it there first.")
    if users := [spec.name for spec in specs_using(hook=hook, viewer=author)]:
        raise Conflict(f"{name} is used by these specs: {', '.join(users)}. Remove it there first.")
    registry.archive_hook(hook=hook)
    log_change(author, "deleted", "hook", name)


def list_versions(*, hook: Hook, viewer: Actor) -> QuerySet[HookVersion]:
    """A hook's versions, newest first, each annotated with `run_count`."""
    hidden = Spec.objects.hidden_from(viewer)
    seen = Q(attempts__run__spec__in=Spec.objects.exclude(id__in=hidden)) if hidden else None
    counted = hook.versions.annotate(run_count=Count("attempts__run", distinct=True, filter=seen))
    return counted.select_related("author").order_by("-number")


def get_version(*, hook: Hook, number: int) -> HookVersion:
    if (version := hook.versions.filter(number=number).first()) is None:
        raise NotFound(f"{hook.name} has no version {number}.")
    return version


def runs_of(*, version: HookVersion, viewer: Actor) -> QuerySet[Run]:
    used = Attempt.objects.filter(hook_versions=version).values("run")
    runs = Run.objects.visible_to(viewer).filter(id__in=used)
    return runs.select_related("spec", "author").order_by("-created_at")
