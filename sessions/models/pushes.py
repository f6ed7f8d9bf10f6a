"""A request to send a run's reviewed changes to a branch."""

import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from sessions.models.audit import Audited, unaudited_index
from sessions.models.choices import PushState
from sessions.models.runs import Message, Run

LIVE_PUSH_STATES = (PushState.QUEUED, PushState.RUNNING, PushState.WAITING)


class Push(Audited):
    """A request to commit a run's reviewed changes to a branch, and its outcome."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.CASCADE, related_name="pushes")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    branch = models.CharField(max_length=200)
    message = models.TextField()
    author_name = models.CharField(max_length=200)
    author_email = models.CharField(max_length=254)
    digest = models.CharField(max_length=200)
    """The digest of the changes that the author reviewed."""
    override = models.TextField(default="")
    """An admin's reason for pushing although `verify` did not pass."""
    pull_request = models.JSONField(null=True)
    """The `title` and `draft` of the pull request to open, if the author asked for one."""

    state = models.CharField(max_length=16, choices=PushState, default=PushState.QUEUED)
    error = models.TextField(default="")
    commit = models.CharField(max_length=64, default="")
    pull_request_url = models.TextField(default="")
    prepared_commit = models.CharField(max_length=64, default="")
    """Stored before it is sent, so that a retry can tell whether it arrived."""
    tree = models.CharField(max_length=64, default="")
    """The git tree of the run's own files, without what others pushed to the branch."""
    conflicts = models.JSONField(default=list)
    """The paths that both the run and the branch changed, if that is why it failed."""
    resolution = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="+")
    """The follow-up that asks the agent to resolve the conflicts."""
    resolved_against = models.CharField(max_length=64, default="")
    """The branch's commit whose side of the conflicts was put into the workspace."""
    heartbeat_at = models.DateTimeField(default=timezone.now)
    """The worker's last sign of life or, while queued, when the task was last sent."""
    created_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now)
    """When it was asked for or, after a question, approved."""
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["state"]), unaudited_index("ended_at", "unaudited_pushes")]
        constraints = [
            models.UniqueConstraint(
                fields=["run"],
                condition=models.Q(state__in=LIVE_PUSH_STATES),
                name="one_live_push_a_run",
            )
        ]

    @property
    def is_live(self) -> bool:
        return self.state in LIVE_PUSH_STATES


class PushedFile(models.Model):
    """A `ChangedFile` as it was at a push. The next push adds what has changed since."""

    push = models.ForeignKey(Push, models.CASCADE, related_name="pushed_files")
    path = models.TextField()
    old_mode = models.CharField(max_length=6)
    mode = models.CharField(max_length=6)
    binary = models.BooleanField()
    patch = models.BinaryField()
    content = models.BinaryField()
