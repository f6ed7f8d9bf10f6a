"""Pending background work: secrets to mask in the database, and folders to remove."""

from django.db import models

from sessions.models.runs import Run


class MaskingJob(models.Model):
    """A pass that masks stored records again, and how far it has come. It is deleted when done."""

    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")
    """Null for all records. A job for one run waits until that run has ended."""
    table = models.CharField(max_length=100, default="")
    """The label of the model that it has reached, or `LEFTOVERS`. Empty before it starts."""
    after = models.CharField(max_length=64, default="")
    """The key of the last row that it has masked there."""

    LEFTOVERS = "leftovers"


class DeletedRun(models.Model):
    """Tells workers to remove a run's folders.

    A missing run is not enough: after a restore, newer runs' folders may be all that is left.
    """

    run_id = models.UUIDField(unique=True)
    branches = models.TextField(default="")
    """A digest of each branch that it pushed, which stays Hookboard's. No name is kept."""
