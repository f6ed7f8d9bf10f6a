"""Stored hooks and their versions, and the type of the person who acts in a service."""

from typing import TYPE_CHECKING, TypeAlias

from django.conf import settings
from django.db import models

from hooks_registry.registry.definitions import HookDefinition

if TYPE_CHECKING:
    # django-stubs resolves this name to AUTH_USER_MODEL, so no import of the dashboard is needed.
    from django.contrib.auth.models import _User
else:
    from django.contrib.auth.base_user import AbstractBaseUser as _User

Actor: TypeAlias = _User
"""The signed-in person on whose behalf a service acts."""


class HookQuerySet(models.QuerySet["Hook"]):
    def active(self) -> "HookQuerySet":
        return self.filter(archived_at=None).select_related("current__author").order_by("name")


class Hook(models.Model):
    """Deleting a hook archives it, so that old runs still explain themselves."""

    name = models.CharField(max_length=64)
    current = models.OneToOneField("HookVersion", models.PROTECT, null=True, related_name="+")
    examples = models.JSONField(default=list)
    """Apart from the versions, since they change nothing that runs."""
    created_at = models.DateTimeField(auto_now_add=True)
    archived_at = models.DateTimeField(null=True)

    objects = HookQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(archived_at=None), name="one_active_hook_a_name"
            )
        ]

    @property
    def version(self) -> "HookVersion":
        assert self.current is not None  # Empty only inside the transaction that creates the hook.
        return self.current

    @property
    def definition(self) -> HookDefinition:
        """The current version's, with the examples."""
        return HookDefinition.stored(self.version.body | {"examples": self.examples or None})


class HookVersion(models.Model):
    """Never changed once written."""

    hook = models.ForeignKey(Hook, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    body = models.JSONField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["hook", "number"], name="one_hook_version")]

    @property
    def definition(self) -> HookDefinition:
        return HookDefinition.stored(self.body)
