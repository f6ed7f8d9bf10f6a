"""Questions to people, their answers, and the history of who approved what."""

import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from hooks_registry.facts.tools import ASK_A_PERSON, NETWORK_ACCESS, PRESENT_PLAN, PUSH_BRANCH
from sessions.models.audit import Audited, unaudited_index
from sessions.models.runs import Run
from sessions.models.specs import OfRunQuerySet


class StandingApproval(models.Model):
    """Approves one call, or one hook's questions, for the rest of a run."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="standing_approvals")
    call_digest = models.CharField(max_length=64, default="")
    """The hash of the one call that it covers. Empty if it covers any call."""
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
    """A keyed hash of the unmasked call."""
    asks = models.JSONField()
    """Each has `hook` (null for `otherwise` and the sandbox), `version`, `reason` and maybe
    `unsure`."""
    needs = models.JSONField(default=list)
    """Each has the `hook`, `groups` and `count` of named approvers. Empty if anyone may answer."""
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
    record = models.JSONField(null=True)
    """For a push, on which no worker waits: the `DecisionRecord` that a denial completes."""
    denied_by = models.CharField(max_length=150, default="")
    """The hook or person that denied the call after this approval, so that it did not run."""

    objects = OfRunQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["status", "created_at"])]

    @property
    def kind(self) -> str:
        kinds = {
            PRESENT_PLAN: "plan",
            ASK_A_PERSON: "question",
            NETWORK_ACCESS: "network",
            PUSH_BRANCH: "push",
        }
        return kinds.get(self.tool_name, "call")

    @property
    def askers(self) -> list[str]:
        """A hook's later version is another asker, and so is a hook that is unsure.

        Both ask about other things than the person saw.
        """
        return [
            f"{ask['hook'] or ''}@{ask['version'] or ''}{'?' if ask.get('unsure') else ''}"
            for ask in self.asks
        ]


class Signature(Audited):
    """One named approver's approval of a question."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="signatures")
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    ts = models.DateTimeField(default=timezone.now)
    note = models.TextField(default="")
    counted = models.BooleanField(default=False)
    """True once the question was approved with its help. An edit or leaving a group voids it."""

    class Meta:
        ordering = ["id"]
        indexes = [unaudited_index("ts", "unaudited_signatures")]
        constraints = [
            models.UniqueConstraint(fields=["approval", "person"], name="one_signature_a_person")
        ]


class HistoryEntry(Audited):
    """A question's end, a signature short of it, or a change to what a run asks about."""

    class Answer(models.TextChoices):
        APPROVED = "approved"
        REJECTED = "rejected"
        STOPPED = "stopped", "Turn stopped"
        EXPIRED = "expired"
        WITHDRAWN = "withdrawn"
        SIGNED = "signed"
        STANDING = "standing", "Standing approval"
        REVOKED = "revoked"
        MODE = "mode", "Mode switch"

    run = models.ForeignKey(Run, models.CASCADE, related_name="history")
    ts = models.DateTimeField(default=timezone.now, db_index=True)
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    answer = models.CharField(max_length=16, choices=Answer)
    approval = models.OneToOneField(Approval, models.CASCADE, null=True, related_name="entry")
    detail = models.TextField(default="")
    """What was signed, what a standing approval covers, or the modes before and after."""
    answers = models.JSONField(null=True)
    """The masked answers to the agent's questions."""

    objects = OfRunQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["answer", "-id"]),
            unaudited_index("ts", "unaudited_history"),
        ]
