"""Receivers of notifications, and the outbox."""

import uuid

from django.db import models
from django.utils import timezone

from sessions.models.revisions import revision_of


class Webhook(models.Model):
    """A URL that is notified of runs and approvals."""

    name = models.CharField(max_length=64, unique=True)
    format = models.CharField(max_length=16)
    events = models.JSONField()
    enabled = models.BooleanField(default=True)
    host = models.TextField()
    """The only part of the URL that is shown again."""
    sealed_url = models.TextField()
    sealed_secret = models.TextField(default="")

    @property
    def revision(self) -> int:
        sealed = (self.sealed_url, self.sealed_secret)
        return revision_of(self.format, self.events, self.enabled, *sealed)


class Delivery(models.Model):
    """One notification to one webhook, kept in the outbox with its tries."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, related_name="deliveries", db_constraint=False
    )
    """No foreign key constraint, so that deleting a webhook cannot fail a run that is ending."""
    event = models.CharField(max_length=32)
    data = models.JSONField()
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    tries = models.PositiveIntegerField(default=0)
    result = models.TextField(default="")
    """The result of the last try."""
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    next_at = models.DateTimeField(null=True, db_index=True)
    """When a sender may take it. Null once it is delivered or given up."""
