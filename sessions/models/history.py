"""Who approved what. It needs no event, so it can outlive the transcript."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from sessions.models.approvals import Approval
from sessions.models.runs import Run


class HistoryEntry(models.Model):
    """A question's end, or a change to what a run asks about."""

    class Answer(models.TextChoices):
        APPROVED = "approved"
        REJECTED = "rejected"
        STOPPED = "stopped", "Turn stopped"
        EXPIRED = "expired"
        WITHDRAWN = "withdrawn"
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
    """What a standing approval covers, or the modes before and after."""
    answers = models.JSONField(null=True)
    """The masked answers to the agent's questions."""

    class Meta:
        indexes = [models.Index(fields=["answer", "-id"])]
