"""Stored specs, and the baseline that holds for all of them."""

from django.conf import settings
from django.db import models

from hooks_registry.models import Hook
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition


class SpecQuerySet(models.QuerySet["Spec"]):
    def active(self) -> "SpecQuerySet":
        return self.filter(archived_at=None).order_by("name")


class Spec(models.Model):
    """A stored `SpecDefinition`. Deleting a spec archives it."""

    name = models.CharField(max_length=64)
    body = models.JSONField()
    hooks = models.ManyToManyField(Hook, related_name="specs")
    """The hooks that `body` names, so that queries can join on them."""
    revision = models.PositiveIntegerField(default=1)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)
    archived_at = models.DateTimeField(null=True)

    objects = SpecQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(archived_at=None), name="one_active_spec_a_name"
            )
        ]

    @property
    def definition(self) -> SpecDefinition:
        return SpecDefinition.parse(self.body)


class Baseline(models.Model):
    """One revision of the installation's `BaselineDefinition`. The latest is in force."""

    revision = models.PositiveIntegerField(unique=True)
    body = models.JSONField()
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    updated_at = models.DateTimeField(auto_now_add=True, null=True)
    """Like `author`, it is None only in revision 0, which is never stored."""

    @property
    def definition(self) -> BaselineDefinition:
        return BaselineDefinition.parse(self.body)
