"""What belongs to the installation as a whole."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class Secret(models.Model):
    name = models.CharField(max_length=64, unique=True)
    sealed_value = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)


class WorkspaceRoot(models.Model):
    """A folder under which specs may work, beside those in HOOKBOARD_WORKSPACE_ROOTS."""

    path = models.CharField(max_length=1000, unique=True)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)


class Worker(models.Model):
    """What a worker process last said about itself."""

    name = models.CharField(max_length=200, unique=True)
    slots = models.PositiveIntegerField()
    busy = models.PositiveIntegerField(default=0)
    has_credentials = models.BooleanField()
    sandbox_problem = models.TextField(default="")
    started_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField(default=timezone.now)
