"""A draft tried on recorded calls, and the calls that it would have changed."""

import uuid
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from hooks_registry.models import Actor
from sessions.models.choices import VerdictChange
from sessions.models.groups import group_names
from sessions.models.record import Decision
from sessions.models.specs import Spec
from sessions.specs.access import Access


class ReplayState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE_REPLAY_STATES = (ReplayState.QUEUED, ReplayState.RUNNING)


class Doubt(models.TextChoices):
    MASKED = "masked", "The input was masked, so the record differs from what was judged."
    CODE = "code", "A hook that runs code has no recorded answer for this version and input."
    CLI = "cli", "The agent CLI refused the call before any hook saw it."
    AFTER_A_STOP = "after_a_stop", "It came after a stop that the draft lifts, and was not judged."
    UNREPEATABLE = "unrepeatable", "The run's own chain does not repeat its recorded verdict."


class ReplayQuerySet(models.QuerySet["Replay"]):
    def visible_to(self, actor: Actor) -> "ReplayQuerySet":
        """Those that hold nothing of a hidden spec: neither its runs, nor a draft of it."""
        if actor.role == "admin":
            return self
        hidden, groups = set(Spec.objects.hidden_from(actor)), group_names(actor.pk)
        parts = self.values_list(
            "id", "author", "spec", "other_specs", "drafted_from", "request__draft_spec__access"
        )
        shown = [
            key
            for key, author, spec, others, source, access in parts
            if hidden.isdisjoint([spec, source, *(other["id"] for other in others)])
            and (author == actor.pk or Access.parse(access or {}).lets_view(groups))
        ]
        return self.filter(id__in=shown)


class Replay(models.Model):
    """A job that judges recorded calls again with draft hooks, and counts what would change."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    spec = models.ForeignKey(Spec, models.PROTECT, related_name="+")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    request = models.JSONField()
    """A `ReplayRequest`."""
    spec_body = models.JSONField()
    chain_body = models.JSONField()
    """The spec's hooks with the drafts in place."""
    other_specs = models.JSONField(default=list)
    """The `id`, `spec_body` and `chain_body` of each other spec that uses a drafted hook."""
    drafted_from = models.ForeignKey(Spec, models.PROTECT, null=True, related_name="+")
    """The spec on whose form the draft was made, if one."""
    based_on = models.JSONField()
    """The version of each stored hook that a draft replaces."""
    spec_revision = models.PositiveIntegerField()

    state = models.CharField(max_length=16, choices=ReplayState, default=ReplayState.QUEUED)
    error = models.TextField(default="")
    total = models.PositiveIntegerField(default=0)
    done = models.PositiveIntegerField(default=0)
    """How many of the `total` decisions are replayed. A call that the sandbox refused has two."""
    runs = models.PositiveIntegerField(default=0)
    calls = models.PositiveIntegerField(default=0)
    newly_denied = models.PositiveIntegerField(default=0)
    newly_allowed = models.PositiveIntegerField(default=0)
    newly_asked = models.PositiveIntegerField(default=0)
    rewritten = models.PositiveIntegerField(default=0)
    inexact = models.PositiveIntegerField(default=0)
    guessed = models.PositiveIntegerField(default=0)
    """Calls, changed or not, for which the draft asked more of the disk than is on record."""
    heartbeat_at = models.DateTimeField(default=timezone.now)
    """The worker's last sign of life or, while queued, when the task was last sent."""
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    objects = ReplayQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["state"],
                condition=models.Q(state=ReplayState.RUNNING),
                name="one_replay_at_a_time",
            )
        ]

    @property
    def is_live(self) -> bool:
        return self.state in LIVE_REPLAY_STATES

    @property
    def covered(self) -> dict[int, dict[str, Any]]:
        """By id, the `spec_body` and `chain_body` of every spec whose runs it judges."""
        own = {"spec_body": self.spec_body, "chain_body": self.chain_body}
        return {self.spec_id: own} | {other["id"]: other for other in self.other_specs}

    @property
    def spec_names(self) -> list[str]:
        """The names that the covered specs had when the replay was started."""
        return [self.request["spec"], *(other["spec_body"]["name"] for other in self.other_specs)]

    @property
    def changed(self) -> int:
        return self.newly_denied + self.newly_allowed + self.newly_asked + self.rewritten

    @property
    def unchanged(self) -> int:
        return self.calls - self.changed - self.inexact


class ReplayedCall(models.Model):
    """A call that a replay changed, or could not judge exactly."""

    replay = models.ForeignKey(Replay, models.CASCADE, related_name="found", db_index=False)
    decision = models.ForeignKey(Decision, models.CASCADE, related_name="+")
    change = models.CharField(max_length=16, choices=VerdictChange)
    doubt = models.CharField(max_length=16, choices=Doubt, default="")
    hook = models.CharField(max_length=64, default="")
    """The hook that makes the difference, if one does."""
    tool_name = models.TextField()
    shape = models.TextField()
    before = models.CharField(max_length=8)
    after = models.CharField(max_length=8)
    reason = models.TextField()
    guessed = models.BooleanField()
    new_input = models.JSONField(null=True)
    """The fields in which the draft's final input differs from the recorded one."""

    class Meta:
        indexes = [models.Index(fields=["replay", "change"])]
