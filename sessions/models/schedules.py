"""Schedules, and what became of each of their times."""

from datetime import datetime
from itertools import islice

from django.conf import settings
from django.db import models

from hooks_registry.models import Actor
from sessions.models import cron
from sessions.models.revisions import revision_of
from sessions.models.runs import Run
from sessions.models.specs import OfRunQuerySet, Spec


class ScheduleQuerySet(models.QuerySet["Schedule"]):
    def visible_to(self, actor: Actor) -> "ScheduleQuerySet":
        """A schedule goes by the spec that has its name or, failing that, the last that had it."""
        if not (hidden := set(Spec.objects.hidden_from(actor))):
            return self
        in_turn = Spec.objects.order_by(models.F("archived_at").asc(nulls_last=True))
        named = dict(in_turn.values_list("name", "id"))
        return self.filter(spec__in=[name for name, key in named.items() if key not in hidden])


class Schedule(models.Model):
    """Launches a spec at the times of a cron expression."""

    name = models.CharField(max_length=64, unique=True)
    spec = models.CharField(max_length=64)
    """The spec's name, which is looked up each time that the schedule fires."""
    prompt = models.TextField(default="")
    url = models.TextField(default="")
    model = models.CharField(max_length=200, default="")
    cron = models.CharField(max_length=200)
    time_zone = models.CharField(max_length=64)
    next_at = models.DateTimeField(null=True, db_index=True)
    """When the schedule fires next. Null while it is disabled."""
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    """Who saved or enabled it last. Its runs are theirs."""
    updated_at = models.DateTimeField(auto_now=True)

    objects = ScheduleQuerySet.as_manager()

    @property
    def enabled(self) -> bool:
        return self.next_at is not None

    @property
    def revision(self) -> int:
        launch = (self.spec, self.prompt, self.url, self.model)
        return revision_of(*launch, self.cron, self.time_zone, self.enabled)

    @property
    def in_words(self) -> str:
        return cron.in_words(self.cron)

    @property
    def next_times(self) -> list[datetime]:
        if self.next_at is None:
            return []
        return [self.next_at, *islice(cron.times(self.cron, self.time_zone, self.next_at), 4)]


class FiringQuerySet(OfRunQuerySet["Firing"]):
    """A time that launched no run is seen with its schedule."""


class Firing(models.Model):
    """One time of a schedule: the run it launched, or why it was skipped."""

    class Skip(models.TextChoices):
        OVERLAP = "overlap"
        DOWN = "down"
        BUDGET = "budget"
        REFUSED = "refused"
        AUTHOR = "author"

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="firings")
    due_at = models.DateTimeField()
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    skipped = models.CharField(max_length=16, choices=Skip, default="")
    reason = models.TextField(default="")

    objects = FiringQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["schedule", "due_at"], name="one_firing_a_time")
        ]
