"""A hook's history, and the runs that used each version."""

from django.db.models import Count, QuerySet

from hooks_registry.errors import NotFound
from hooks_registry.models import Hook, HookVersion
from sessions.models import Attempt, Run


def list_versions(*, hook: Hook) -> QuerySet[HookVersion]:
    """A hook's versions, newest first, each annotated with `run_count`."""
    counted = hook.versions.annotate(run_count=Count("attempts__run", distinct=True))
    return counted.select_related("author").order_by("-number")


def get_version(*, hook: Hook, number: int) -> HookVersion:
    if (version := hook.versions.filter(number=number).first()) is None:
        raise NotFound(f"{hook.name} has no version {number}.")
    return version


def runs_of(*, version: HookVersion) -> QuerySet[Run]:
    used = Attempt.objects.filter(hook_versions=version).values("run")
    return Run.objects.filter(id__in=used).select_related("spec", "author").order_by("-created_at")
