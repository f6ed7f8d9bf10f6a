"""Stored specs, who may see them, and the baseline that holds for all of them.

Access is decided here. Whatever belongs to a spec is visible if the spec, as it now is, is.
"""

from typing import ClassVar, Self, TypeVar

from django.conf import settings
from django.db import models

from hooks_registry.models import Actor, Hook
from sessions.models.groups import group_names
from sessions.specs.access import Access
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition


class SpecQuerySet(models.QuerySet["Spec"]):
    def active(self) -> "SpecQuerySet":
        return self.filter(archived_at=None).order_by("name")

    def visible_to(self, actor: Actor) -> "SpecQuerySet":
        hidden = self.hidden_from(actor)
        return self.exclude(id__in=hidden) if hidden else self

    def hidden_from(self, actor: Actor) -> list[int]:
        """The ids of the specs that the person may not see. Deleted specs keep their access."""
        if actor.role == "admin":
            return []
        stored = self.order_by().values_list("id", "body__access")
        limited = {key: access for key, access in stored if access and access["view"] is not None}
        groups = group_names(actor.pk) if limited else frozenset()
        return [key for key, each in limited.items() if not Access.parse(each).lets_view(groups)]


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

    @property
    def access(self) -> Access:
        return Access.parse(self.body.get("access", {}))

    def lets_launch(self, actor: Actor) -> bool:
        """Whether `access` lets the person launch it and act on its runs. Their role must too."""
        return actor.role == "admin" or self.access.lets_launch(group_names(actor.pk))


Row = TypeVar("Row", bound=models.Model)


class OfSpecQuerySet(models.QuerySet[Row]):
    """Rows that have a `spec`, and are seen by those who see it."""

    spec_path: ClassVar[str] = "spec"

    def visible_to(self, actor: Actor) -> Self:
        # Excluding, not including, keeps the database on the index that orders a list.
        hidden = Spec.objects.hidden_from(actor)
        return self.exclude(**{f"{self.spec_path}__in": hidden}) if hidden else self


class OfRunQuerySet(OfSpecQuerySet[Row]):
    """Rows that have a `run`, and are seen by those who see its spec."""

    spec_path = "run__spec"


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
