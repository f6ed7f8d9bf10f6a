"""A pull request on a forge, as last seen."""

from django.db import models
from django.utils import timezone


class PullRequest(models.Model):
    """Shared by the runs that push to its branch, which are its `runs`."""

    class State(models.TextChoices):
        OPENING = "opening"
        """Asked for, and not yet on the forge. `error` has the cause if a try has failed."""
        OPEN = "open"
        MERGED = "merged"
        CLOSED = "closed"

    class Checks(models.TextChoices):
        NONE = "none"
        PENDING = "pending"
        PASSED = "passed"
        FAILED = "failed"

    forge = models.CharField(max_length=16)
    repository = models.CharField(max_length=1000)
    """The address of the repository's page."""
    credential = models.CharField(max_length=255)
    """The name of the secret with which its branch was last pushed."""
    branch = models.CharField(max_length=200)
    base = models.CharField(max_length=255, default="")
    """The branch that it goes into. Empty stands for the default one."""
    title = models.TextField()
    draft = models.BooleanField(default=False)

    state = models.CharField(max_length=16, choices=State, default=State.OPENING)
    number = models.PositiveIntegerField(null=True)
    url = models.TextField(default="")
    checks = models.CharField(max_length=16, choices=Checks, default=Checks.NONE)
    head = models.CharField(max_length=64, default="")
    """The commit that `checks` is about."""
    error = models.TextField(default="")
    """Why the last try to open or read it failed, masked."""

    created_at = models.DateTimeField(default=timezone.now)
    changed_at = models.DateTimeField(default=timezone.now)
    """When it was last pushed to or seen to change. Polls grow rarer from then on."""
    polled_at = models.DateTimeField(null=True)
    """When the forge last answered."""
    next_poll_at = models.DateTimeField(null=True, db_index=True)
    """Null once polling has ended. A poller takes the row by moving this forward."""
    limited_until = models.DateTimeField(null=True)
    """Until when the forge has asked for no more requests with this credential."""

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["repository", "branch"],
                condition=models.Q(state__in=["opening", "open"]),
                name="one_live_pull_request_a_branch",
            )
        ]

    @property
    def is_live(self) -> bool:
        return self.state in (self.State.OPENING, self.State.OPEN)
