"""What was spent, and the daily budgets of people."""

from django.conf import settings
from django.db import models

from sessions.models.specs import Spec


class Spending(models.Model):
    """What one person's work on one spec cost in a quarter hour. It outlives the runs."""

    spec = models.ForeignKey(Spec, models.CASCADE, related_name="+", db_index=False)
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    """None for what was spent before costs were kept by person, if no run tells by whom."""
    quarter = models.IntegerField()
    """See `sessions.base.days.quarter_of`."""
    usd = models.FloatField(default=0)
    own_account = models.BooleanField(default=False)
    """True for terminal and SDK sessions. The person's own account pays, so no budget counts it."""

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["quarter", "spec", "person", "own_account"], name="one_spending"
            )
        ]


class BudgetDefaults(models.Model):
    """The one row that holds everyone's daily budget, and says when a budget's day begins."""

    daily_usd = models.FloatField(null=True)
    time_zone = models.CharField(max_length=64, default="UTC")


class PersonalBudget(models.Model):
    """A person's own daily budget, in place of the default."""

    person = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    daily_usd = models.FloatField(null=True)
    """None exempts the person from the default."""
