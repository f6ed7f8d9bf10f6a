"""Denials folded into groups, with totals that are kept as decisions are stored."""

from django.conf import settings
from django.db import models

from hooks_registry.models import Actor
from sessions.models.choices import NextAction
from sessions.models.record import Decision
from sessions.models.revisions import revision_of
from sessions.models.specs import OfSpecQuerySet, Spec


class Totals(models.Model):
    """The counters that a denial group and its tallies share."""

    count = models.PositiveIntegerField(default=0)
    scripted = models.PositiveIntegerField(default=0)
    retried = models.PositiveIntegerField(default=0)
    another_way = models.PositiveIntegerField(default=0)
    gave_up = models.PositiveIntegerField(default=0)
    cut_short = models.PositiveIntegerField(default=0)
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()

    class Meta:
        abstract = True


class DenialGroupQuerySet(models.QuerySet["DenialGroup"]):
    def visible_to(self, actor: Actor) -> "DenialGroupQuerySet":
        """Those with a denial that the person may see. The totals and reason may hold others."""
        if not Spec.objects.hidden_from(actor):
            return self
        seen = DenialTally.objects.visible_to(actor).filter(group=models.OuterRef("pk"))
        return self.filter(models.Exists(seen))


class DenialGroup(Totals):
    """One hook's denials of one shape of input."""

    class Review(models.TextChoices):
        RIGHT = "right"
        FALSE_ALARM = "false_alarm", "False alarm"

    key = models.CharField(max_length=64, unique=True)
    observed = models.BooleanField()
    """True if the hook only observed, so that these are calls that it would have denied."""
    hook = models.CharField(max_length=64)
    """Empty where no hook decided."""
    source = models.CharField(max_length=16)
    tool_name = models.TextField()
    shape = models.TextField()
    reason = models.TextField()
    """The beginning of the latest denial's reason."""

    review = models.CharField(max_length=16, choices=Review, default="")
    reviewed = models.GeneratedField(
        expression=models.ExpressionWrapper(~models.Q(review=""), models.BooleanField()),
        output_field=models.BooleanField(),
        db_persist=True,
    )
    note = models.TextField(default="")
    reviewed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    reviewed_at = models.DateTimeField(null=True)
    count_at_review = models.PositiveIntegerField(default=0)

    objects = DenialGroupQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["observed", "reviewed", "-last_at", "-id"])]

    @property
    def revision(self) -> int:
        """The revision of the group's review. New denials do not change it."""
        return revision_of(self.review, self.note) if self.review or self.note else 0

    @property
    def since_review(self) -> int:
        return self.count - self.count_at_review if self.review else 0


class DenialTally(Totals):
    """A group's totals for a quarter hour, spec and agent. Filters and trends add these up."""

    group = models.ForeignKey(DenialGroup, models.CASCADE, related_name="tallies", db_index=False)
    quarter = models.IntegerField(db_index=True)
    """See `sessions.base.days.quarter_of`."""
    spec = models.ForeignKey(Spec, models.CASCADE, related_name="+")
    agent = models.TextField()
    """A subagent's type, or `MAIN_AGENT`."""

    objects = OfSpecQuerySet.as_manager()

    class Meta:
        indexes = [
            # All that orders filtered groups, which then needs none of the rows.
            models.Index(
                fields=["group", "quarter", "spec", "agent", "last_at", "count"], name="group_order"
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["group", "quarter", "spec", "agent"], name="one_denial_tally"
            )
        ]


class GroupedDenialQuerySet(OfSpecQuerySet["GroupedDenial"]):
    spec_path = "tally__spec"


class GroupedDenial(models.Model):
    """A decision's place in a group. It has one more for each observing hook that objected."""

    group = models.ForeignKey(DenialGroup, models.CASCADE, related_name="denials", db_index=False)
    tally = models.ForeignKey(DenialTally, models.CASCADE, related_name="+")
    decision = models.ForeignKey(Decision, models.CASCADE, related_name="groupings")
    version = models.PositiveIntegerField(null=True)
    reason = models.TextField()
    sequel = models.CharField(max_length=16, choices=NextAction, default="")
    """What the agent did next. It is stored when the attempt ends."""
    next_call = models.ForeignKey(Decision, models.SET_NULL, null=True, related_name="+")

    objects = GroupedDenialQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["group", "-id"])]
