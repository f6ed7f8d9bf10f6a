"""What belongs to the installation as a whole: secrets, roots, workers and the change log."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from sessions.models.audit import Audited, unaudited_index
from sessions.specs.definition import DEFAULT_QUEUE


class Secret(models.Model):
    """A named value, encrypted at rest, which specs and hooks refer to by name."""

    name = models.CharField(max_length=64, unique=True)
    sealed_value = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)


class RetiredSecret(models.Model):
    """A replaced or deleted value. It is given to nothing, and kept only to be masked."""

    name = models.CharField(max_length=64)
    sealed_value = models.TextField()
    retired_at = models.DateTimeField(default=timezone.now)


class WorkspaceRoot(models.Model):
    """A folder under which specs may work, beside those in HOOKBOARD_WORKSPACE_ROOTS."""

    path = models.CharField(max_length=1000, unique=True)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)


class KeyPrint(models.Model):
    """A digest of one of the web server's keys, which each worker compares with its own."""

    name = models.CharField(max_length=64, primary_key=True)
    digest = models.CharField(max_length=64)


def this_data_folder() -> str:
    return str(settings.DATA_FOLDER_ID)


def default_queues() -> list[str]:
    return [DEFAULT_QUEUE]


class Worker(models.Model):
    """What a worker process last said about itself."""

    name = models.CharField(max_length=200, unique=True)
    slots = models.PositiveIntegerField()
    busy = models.PositiveIntegerField(default=0)
    queues = models.JSONField(default=default_queues)
    data_folder = models.CharField(max_length=64, default=this_data_folder)
    draining = models.BooleanField(default=False)
    key_problem = models.TextField(default="")
    has_credentials = models.BooleanField()
    sandbox_problem = models.TextField(default="")
    disk = models.JSONField(default=dict)
    """The `sizes` of its `DiskUpkeep`."""
    started_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField(default=timezone.now)

    @property
    def takes_runs(self) -> bool:
        return not self.draining and not self.key_problem

    @property
    def free(self) -> int:
        return max(0, self.slots - self.busy) if self.takes_runs else 0


class LogEntry(Audited):
    """One change to the installation: who did what to which hook, spec, secret or person."""

    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    action = models.CharField(max_length=32)
    kind = models.CharField(max_length=32, db_index=True)
    name = models.TextField()
    detail = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = [unaudited_index("created_at", "unaudited_changes")]
