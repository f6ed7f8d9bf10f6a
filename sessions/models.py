import uuid
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from hooks_registry.definitions import ChainedHook
from hooks_registry.models import Hook, HookVersion
from hooks_registry.tools import ASK_A_PERSON, NETWORK_ACCESS, PRESENT_PLAN
from sessions.spec import SpecDefinition


class SpecQuerySet(models.QuerySet["Spec"]):
    def active(self) -> "SpecQuerySet":
        return self.filter(archived_at=None).order_by("name")


class Spec(models.Model):
    """Deleting a spec archives it."""

    name = models.CharField(max_length=64)
    body = models.JSONField()
    hooks = models.ManyToManyField(Hook, related_name="specs")
    """Those that `body` names, for look-ups."""
    revision = models.PositiveIntegerField(default=1)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)
    archived_at = models.DateTimeField(null=True)

    objects = SpecQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(archived_at=None), name="one_active_spec_a_name"
            )
        ]

    @property
    def definition(self) -> SpecDefinition:
        return SpecDefinition.parse(self.body)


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
    sealed_text = models.TextField()
    delivered = models.BooleanField(default=False)


class Event(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    ts = models.DateTimeField(default=timezone.now)
    type = models.CharField(max_length=32)
    data = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="one_event_number")]

    def frame(self) -> dict[str, Any]:
        return {"seq": self.seq, "ts": self.ts.isoformat(), "type": self.type, "data": self.data}


DENYING = ("deny", "stop")


class DecisionQuerySet(models.QuerySet["Decision"]):
    def denials(self) -> "DecisionQuerySet":
        return self.filter(verdict__in=DENYING)


class Decision(models.Model):
    """A stored `DecisionRecord`. It needs no event, so it can outlive the transcript."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="decisions")
    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="decisions")
    seq = models.PositiveIntegerField()
    """Of its event."""
    ts = models.DateTimeField(default=timezone.now)
    verdict = models.CharField(max_length=8)
    hook = models.CharField(max_length=64, null=True)  # noqa: DJ001
    version = models.PositiveIntegerField(null=True)
    reason = models.TextField()
    source = models.CharField(max_length=16)
    answered_by = models.CharField(max_length=150, null=True)  # noqa: DJ001
    tool_name = models.TextField()
    tool_use_id = models.TextField(null=True)  # noqa: DJ001
    agent_id = models.TextField(null=True)  # noqa: DJ001
    agent_type = models.TextField(null=True)  # noqa: DJ001
    cwd = models.TextField()
    mode = models.CharField(max_length=16)
    masked = models.BooleanField()
    steps = models.JSONField()
    disk = models.JSONField()
    first_input = models.JSONField(null=True)
    tool_input = models.JSONField()

    objects = DecisionQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["-id"], condition=models.Q(verdict__in=DENYING), name="denials"),
            models.Index(fields=["hook", "-id"]),
        ]


class StandingApproval(models.Model):
    """Approves one call, or one hook's questions, for the rest of a run."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="standing_approvals")
    call_digest = models.CharField(max_length=64, default="")
    """Empty where it covers any call."""
    askers = models.JSONField()
    """The hooks whose questions it answers, as `Approval.askers` names them."""
    description = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    revoked_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    revoked_at = models.DateTimeField(null=True)


class Approval(models.Model):
    """A question to a person, bound to one exact input."""

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"
        STOPPED = "stopped"
        EXPIRED = "expired"
        WITHDRAWN = "withdrawn"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.CASCADE, related_name="approvals")
    tool_name = models.TextField()
    tool_use_id = models.TextField(default="")
    agent_type = models.TextField(default="")
    cwd = models.TextField()
    call_digest = models.CharField(max_length=64)
    """Keyed, and of the unmasked call."""
    asks = models.JSONField()
    """Each has `hook` (null for `otherwise` and the sandbox), `version` and `reason`."""
    created_at = models.DateTimeField(default=timezone.now)
    deadline = models.DateTimeField()

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    answered_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    answered_at = models.DateTimeField(null=True)
    note = models.TextField(default="")
    standing = models.ForeignKey(StandingApproval, models.SET_NULL, null=True, related_name="+")
    """The standing approval that answered in a person's place."""
    sealed_reply = models.TextField(default="")
    """The note, edit and answers as typed, for the worker."""
    edited_input = models.JSONField(null=True)
    tool_input = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["status", "created_at"])]

    @property
    def kind(self) -> str:
        kinds = {PRESENT_PLAN: "plan", ASK_A_PERSON: "question", NETWORK_ACCESS: "network"}
        return kinds.get(self.tool_name, "call")

    @property
    def askers(self) -> list[str]:
        """A hook's later version is another asker: it may ask about other things."""
        return [f"{ask['hook'] or ''}@{ask['version'] or ''}" for ask in self.asks]


class ConversationPart(models.Model):
    """Entries of the CLI's own conversation, encrypted, kept for resuming."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="conversation")
    subpath = models.TextField(default="")
    """Empty for the main agent."""
    sealed_entries = models.TextField()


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
