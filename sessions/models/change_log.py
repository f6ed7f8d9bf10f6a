"""Who changed what."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class LogEntry(models.Model):
    """One change to the installation: who did what to which hook, spec, secret or person."""

    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    action = models.CharField(max_length=32)
    kind = models.CharField(max_length=32, db_index=True)
    name = models.TextField()
    detail = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
