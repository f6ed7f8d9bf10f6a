"""A run, its attempts and its conversation, and what limits launches."""

import uuid
from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils import timezone

from hooks_registry.builtins import BUILT_INS, TERMINAL_BUILT_INS, BuiltIn
from hooks_registry.models import Actor, HookVersion
from hooks_registry.registry.definitions import ChainedHook
from sessions.models.choices import LIVE_STATES, Driver, State
from sessions.models.pull_requests import PullRequest
from sessions.models.specs import OfSpecQuerySet, Spec
from sessions.specs.baseline import in_force
from sessions.specs.definition import DEFAULT_QUEUE, SpecDefinition


class Run(models.Model):
    """One agent session, from its launch through all its follow-ups. Each is an `Attempt`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    spec = models.ForeignKey(Spec, models.PROTECT, related_name="runs")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    prompt = models.TextField()
    """The first prompt, masked. Its `Message` holds it as typed."""
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    error = models.TextField(default="")
    """Why the run ended as it did, unless it succeeded."""
    driver = models.CharField(max_length=16, choices=Driver, default=Driver.WORKER)
    machine = models.TextField(default="")
    """What a client calls its machine. Empty for a worker's run."""
    mode = models.CharField(max_length=16)
    scripted = models.BooleanField(default=False)
    unsandboxed = models.BooleanField(default=False)
    workspace = models.TextField(default="")
    """The workspace's real path, once it is known. A client's lies on the client's machine."""
    in_place = models.BooleanField(default=False)
    chose_url = models.BooleanField(default=False)
    """Whether the launch chose one of `other_urls`, which each attempt's spec then holds."""
    chose_model = models.BooleanField(default=False)
    origin = models.JSONField(null=True)
    """Where the workspace came from, once it is filled: the fields of an `Origin`."""
    set_up = models.BooleanField(default=False)
    """Whether `setup` has passed, and the starting point for changes has been taken."""
    queue = models.CharField(max_length=64, default=DEFAULT_QUEUE)
    data_folder = models.CharField(max_length=64, default="")
    """The id of the data folder that holds the run's workspace or starting point, once filled."""
    restored = models.BooleanField(default=False)
    """Whether it comes from a backup, which holds no data folder."""
    workspace_removed = models.BooleanField(default=False)
    """True once retention or an admin has given up its folders. It rules out a follow-up."""
    transcript_removed = models.BooleanField(default=False)
    decisions_removed = models.BooleanField(default=False)
    session_id = models.CharField(max_length=64, default="")
    issue_url = models.TextField(default="")
    """The issue that it was launched from, which its pull request links."""
    pull_request = models.ForeignKey(PullRequest, models.SET_NULL, null=True, related_name="runs")

    claim = models.UUIDField(null=True)
    """The lease's token, known to the one worker that may write for this run."""
    heartbeat_at = models.DateTimeField(default=timezone.now)
    """The worker's last sign of life or, while queued, when the task was last sent."""
    cancelled_by = models.CharField(max_length=150, default="")
    interrupted_by = models.CharField(max_length=150, default="")
    """Who asked for an interrupt. It is cleared once the worker has interrupted the turn."""

    last_seq = models.PositiveIntegerField(default=0)
    call_count = models.PositiveIntegerField(default=0)
    denial_count = models.PositiveIntegerField(default=0)
    cost_usd = models.FloatField(null=True)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now)
    """When it was launched or last followed up."""
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    worked = models.DurationField(default=timedelta)
    """The time that its ended attempts spent on a worker."""
    working_since = models.DateTimeField(null=True)
    """Set while an attempt is on a worker."""

    objects = OfSpecQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["-queued_at"]),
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
    def title(self) -> str:
        """The prompt or, of one that an issue filled in, its first line."""
        if self.is_clients and not self.prompt:
            return f"A session in {self.workspace}"
        return self.prompt.strip().partition("\n")[0] if self.issue_url else self.prompt

    @property
    def is_clients(self) -> bool:
        """Whether a person started it on their own machine, so that its record is their word."""
        return self.driver != Driver.WORKER

    @property
    def built_ins(self) -> Sequence[BuiltIn]:
        return TERMINAL_BUILT_INS if self.driver == Driver.TERMINAL else BUILT_INS

    @property
    def is_live(self) -> bool:
        return self.state in LIVE_STATES

    @property
    def is_followed_up(self) -> bool:
        return self.queued_at > self.created_at

    @property
    def duration(self) -> timedelta:
        """The time spent on a worker, without the time in the queue and between attempts."""
        now = timezone.now()
        total: timedelta = self.worked + (now - (self.working_since or now))
        return total

    @cached_property
    def repository(self) -> str | None:
        """The URL of a git workspace. `list_runs` fetches it with the run."""
        return self.latest_attempt().spec.workspace.url

    def present_spec(self, frozen: SpecDefinition) -> SpecDefinition:
        """The spec as it now is, with the launch's model for as long as the spec permits it."""
        present: SpecDefinition = self.spec.definition
        keeps = self.chose_model and frozen.model in present.other_models
        return present.model_copy(update={"model": frozen.model}) if keeps else present

    def latest_attempt(self) -> "Attempt":
        return self.attempts.latest("number")


class Attempt(models.Model):
    """One stretch of a run on a worker, with its spec and hooks frozen."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="attempts")
    number = models.PositiveIntegerField()
    sender = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    """Who sent the follow-up that began it. None for a launch."""
    spec_body = models.JSONField()
    chain_body = models.JSONField()
    setting = models.JSONField(null=True)
    """A `Setting`, once the chain is built."""
    hook_versions = models.ManyToManyField(HookVersion, related_name="attempts")
    """The hook versions in `chain_body`, so that queries can join on them."""
    worker = models.CharField(max_length=200, default="")
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_attempt_number")]

    @cached_property
    def spec(self) -> SpecDefinition:
        return SpecDefinition.parse(self.spec_body)

    @property
    def payer(self) -> Actor:
        """Whose daily budget its cost counts against."""
        return self.sender or self.run.author

    @cached_property
    def chain(self) -> list[ChainedHook]:
        """The hooks that judge this attempt's calls, in order."""
        return in_force(list(map(ChainedHook.parse, self.chain_body)))

    @property
    def own_hooks(self) -> list[ChainedHook]:
        """The spec's hooks and those added at launch, even where the baseline has them too."""
        listed = map(ChainedHook.parse, self.chain_body)
        return [hook for hook in listed if hook.origin != "baseline"]


class Message(models.Model):
    """What a person said to the agent, as typed and so encrypted."""

    class Status(models.TextChoices):
        UNREAD = "unread"
        READ = "read"
        BLOCKED = "blocked"
        WITHDRAWN = "withdrawn"

    run = models.ForeignKey(Run, models.CASCADE, related_name="messages")
    seq = models.PositiveIntegerField(default=0)
    """The sequence number of the message's `user_message` event."""
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    sealed_text = models.TextField()
    status = models.CharField(max_length=16, choices=Status, default=Status.UNREAD)
    delivered = models.BooleanField(default=False)
    """Whether it was passed to the CLI, which queues it until the agent's call is over."""
    recalls = models.PositiveIntegerField(default=0)
    """How often it was taken back from the CLI, which ignores an id that it has seen before."""
    held = models.BooleanField(default=False)
    """True if an interrupt found it unread. It then waits for the next message."""
    withdrawn_by = models.CharField(max_length=150, default="")
    """Who withdrew the message. It stays unread until the worker has taken it back from the CLI."""

    @property
    def cli_id(self) -> str:
        """The id by which the CLI's results and conversation refer to the message."""
        name = f"{self.pk}/{self.recalls}" if self.recalls else str(self.pk)
        return str(uuid.uuid5(self.run_id, name))


class Attachment(models.Model):
    """A message's file, encrypted. Once placed, only a launch's is kept, for Run again."""

    message = models.ForeignKey(Message, models.CASCADE, related_name="attachments")
    name = models.TextField()
    sealed_content = models.BinaryField()
    path = models.TextField(default="")
    """Relative to the workspace, once placed."""


class ConversationPart(models.Model):
    """Entries of the CLI's own conversation, encrypted, kept for resuming."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="conversation")
    subpath = models.TextField(default="")
    """The subagent's path in the CLI's session store. Empty for the main agent."""
    sealed_entries = models.TextField()


class LaunchKey(models.Model):
    """An `Idempotency-Key`. It lasts as long as its run."""

    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    key = models.CharField(max_length=255)
    digest = models.CharField(max_length=64)
    """A hash of the launch request. It is keyed, since a prompt may hold a secret."""
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["author", "key"], name="one_run_a_key")]
