"""What is derived from events, after they are stored, for Search, Overview and metrics."""

from django.db import models

from sessions.models.record import Event
from sessions.models.runs import Run
from sessions.models.specs import OfSpecQuerySet, Spec


class Passage(models.Model):
    """One searchable text of an event. The `search` app's migration puts the index on it."""

    event = models.ForeignKey(Event, models.CASCADE, related_name="passages")
    kind = models.CharField(max_length=16)
    ts = models.DateTimeField(db_index=True)
    facets = models.TextField()
    """The values that filters compare, as words that nobody can type, so the index filters too."""
    words = models.TextField()
    """The text's words without case or accents, with one space around each."""


class Tally(models.Model):
    """A quarter hour's sum of one measure. It outlives the runs that it counts."""

    quarter = models.IntegerField()
    """See `sessions.base.days.quarter_of`."""
    spec = models.ForeignKey(Spec, models.CASCADE, related_name="+", db_index=False)
    scripted = models.BooleanField()
    measure = models.CharField(max_length=16)
    key = models.CharField(max_length=64)
    amount = models.FloatField()

    objects = OfSpecQuerySet.as_manager()

    class Meta:
        indexes = [
            # In the order of the Overview's sums, which then need neither the rows nor a sort.
            models.Index(
                fields=["measure", "quarter", "key", "scripted", "spec", "amount"],
                name="tally_sums",
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["measure", "quarter", "spec", "scripted", "key"], name="one_tally"
            )
        ]


class Total(models.Model):
    """One counter or histogram bucket of the metrics. It outlives the runs that it counts."""

    spec = models.ForeignKey(Spec, models.CASCADE, related_name="+", db_index=False)
    measure = models.CharField(max_length=16)
    key = models.CharField(max_length=100)
    amount = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["spec", "measure", "key"], name="one_total")]


class Tallied(models.Model):
    """What the tallies hold of a run, since its cost grows and a follow-up undoes its ending."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    cost_usd = models.FloatField(default=0)
    ending = models.CharField(max_length=16, default="")
    ended_in = models.IntegerField(null=True)
    """The quarter hour in which the run ended."""
