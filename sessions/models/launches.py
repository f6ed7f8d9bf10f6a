"""What limits launches: idempotency keys already used, and money already spent."""

from django.conf import settings
from django.db import models

from sessions.models.runs import Run
from sessions.models.specs import Spec


class LaunchKey(models.Model):
    """An `Idempotency-Key`. It lasts as long as its run."""

    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    key = models.CharField(max_length=255)
    digest = models.CharField(max_length=64)
    """A hash of the launch request. It is keyed, since a prompt may hold a secret."""
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["author", "key"], name="one_run_a_key")]


class Spending(models.Model):
    """What a spec's runs cost on one UTC day."""

    spec = models.ForeignKey(Spec, models.CASCADE, related_name="+")
    day = models.DateField()
    usd = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["spec", "day"], name="one_spending_a_day")]
