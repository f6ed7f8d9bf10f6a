"""A run, its attempts and its conversation."""

import uuid
from datetime import timedelta
from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils import timezone

from hooks_registry.definitions import ChainedHook
from hooks_registry.models import HookVersion
from sessions.models.specs import Spec
from sessions.specs.definition import DEFAULT_QUEUE, SpecDefinition


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    STOPPED = "stopped"
    CANCELLED = "cancelled"
    LOST = "lost"


LIVE_STATES = (State.QUEUED, State.RUNNING, State.WAITING)


class Run(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    spec = models.ForeignKey(Spec, models.PROTECT, related_name="runs")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    prompt = models.TextField()
    """Masked. Its `Message` holds it as typed."""
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    error = models.TextField(default="")
    """Why the run ended as it did, unless it succeeded."""
    mode = models.CharField(max_length=16)
    scripted = models.BooleanField(default=False)
    unsandboxed = models.BooleanField(default=False)
    workspace = models.TextField(default="")
    """The real path, once it is known."""
    in_place = models.BooleanField(default=False)
    origin = models.JSONField(null=True)
    """Where the workspace came from, once it is filled: the fields of an `Origin`."""
    set_up = models.BooleanField(default=False)
    """Whether `setup` has passed, and the starting point for changes has been taken."""
    queue = models.CharField(max_length=64, default=DEFAULT_QUEUE)
    data_folder = models.CharField(max_length=64, default="")
    """The id of the one that holds its workspace or starting point, once that is filled."""
    workspace_removed = models.BooleanField(default=False)
    """By retention, as are the next two. It rules out a follow-up."""
    transcript_removed = models.BooleanField(default=False)
    decisions_removed = models.BooleanField(default=False)
    session_id = models.CharField(max_length=64, default="")

    claim = models.UUIDField(null=True)
    """Held by the one worker that may write for this run."""
    heartbeat_at = models.DateTimeField(default=timezone.now)
    """The worker's last sign of life or, while queued, when the task was last sent."""
    cancelled_by = models.CharField(max_length=150, default="")
    interrupted_by = models.CharField(max_length=150, default="")
    """Set until the worker has interrupted the turn."""

    last_seq = models.PositiveIntegerField(default=0)
    call_count = models.PositiveIntegerField(default=0)
    denial_count = models.PositiveIntegerField(default=0)
    cost_usd = models.FloatField(null=True)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["-created_at"]),
            models.Index(fields=["state", "-created_at"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["workspace"],
                condition=models.Q(in_place=True, state__in=LIVE_STATES),
                name="one_live_run_a_folder",
            )
        ]

    @property
    def is_live(self) -> bool:
        return self.state in LIVE_STATES

    @property
    def duration(self) -> timedelta | None:
        return (self.ended_at or timezone.now()) - self.started_at if self.started_at else None

    def latest_attempt(self) -> "Attempt":
        return self.attempts.latest("number")


class Attempt(models.Model):
    """One stretch of a run on a worker, with its spec and hooks frozen."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="attempts")
    number = models.PositiveIntegerField()
    spec_body = models.JSONField()
    chain_body = models.JSONField()
    setting = models.JSONField(null=True)
    """A `Setting`, once the chain is built."""
    hook_versions = models.ManyToManyField(HookVersion, related_name="attempts")
    """Those in `chain_body`, for look-ups."""
    worker = models.CharField(max_length=200, default="")
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_attempt_number")]

    @cached_property
    def spec(self) -> SpecDefinition:
        return SpecDefinition.parse(self.spec_body)

    @cached_property
    def chain(self) -> list[ChainedHook]:
        return list(map(ChainedHook.parse, self.chain_body))


class Message(models.Model):
    """What a person said to the agent, as typed and so encrypted."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="messages")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    sealed_text = models.TextField()
    delivered = models.BooleanField(default=False)

    @property
    def cli_id(self) -> str:
        """By this, the CLI's results and its conversation say that it has taken the message in."""
        return str(uuid.uuid5(self.run_id, str(self.pk)))


class Attachment(models.Model):
    """A file sent with a message, kept encrypted until the worker places it in the workspace."""

    message = models.ForeignKey(Message, models.CASCADE, related_name="attachments")
    name = models.TextField()
    sealed_content = models.BinaryField()
    path = models.TextField(default="")
    """Relative to the workspace, once placed."""


class ConversationPart(models.Model):
    """Entries of the CLI's own conversation, encrypted, kept for resuming."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="conversation")
    subpath = models.TextField(default="")
    """Empty for the main agent."""
    sealed_entries = models.TextField()
