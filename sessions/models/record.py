"""What a run leaves on record."""

from typing import Any

from django.db import models
from django.utils import timezone

from sessions.models.audit import Audited, unaudited_index
from sessions.models.choices import DENYING
from sessions.models.runs import Attempt, Run
from sessions.models.specs import OfRunQuerySet


class Event(models.Model):
    """One entry of a run's transcript. A run's events are numbered without gaps."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    ts = models.DateTimeField(default=timezone.now)
    type = models.CharField(max_length=32)
    tool_use_id = models.TextField(default="")
    """The call whose card it is part of, if any."""
    digested = models.BooleanField(default=False)
    """Whether it is in the search index and the tallies."""
    data = models.JSONField()

    class Meta:
        indexes = [
            models.Index(fields=["run", "tool_use_id"], name="events_of_a_call"),
            models.Index(fields=["id"], condition=models.Q(digested=False), name="undigested"),
        ]
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="one_event_number")]

    def frame(self) -> dict[str, Any]:
        return {"seq": self.seq, "ts": self.ts.isoformat(), "type": self.type, "data": self.data}


_DENIES = models.Q(verdict__in=DENYING)
# A model can make up a tool, and PostgreSQL refuses a row whose index entry is too long.
_INDEXED = 100
_TOOL_START = models.Func("tool_name", template=f"SUBSTR(%(expressions)s, 1, {_INDEXED})")


class DecisionQuerySet(OfRunQuerySet["Decision"]):
    def denials(self) -> "DecisionQuerySet":
        # Spelled out, because SQLite matches no list of parameters to a partial index.
        among = f"%(expressions)s IN {DENYING}"
        return self.filter(
            models.Func("verdict", template=among, output_field=models.BooleanField())
        )

    def of_tool(self, name: str) -> "DecisionQuerySet":
        if len(name) >= _INDEXED:
            return self.filter(tool_name=name)
        return self.alias(start=_TOOL_START).filter(start=name)


class Decision(Audited):
    """A stored `DecisionRecord`. It needs no event, so it can outlive the transcript."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="decisions")
    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="decisions", db_index=False)
    seq = models.PositiveIntegerField()
    """The sequence number of the decision's event."""
    ts = models.DateTimeField(default=timezone.now)
    verdict = models.CharField(max_length=8)
    hook = models.CharField(max_length=64, null=True)  # noqa: DJ001
    version = models.PositiveIntegerField(null=True)
    reason = models.TextField()
    source = models.CharField(max_length=16)
    answered_by = models.CharField(max_length=150, null=True)  # noqa: DJ001
    signers = models.JSONField(null=True)
    """The usernames of the named approvers whose signatures counted."""
    tool_name = models.TextField()
    tool_use_id = models.TextField(null=True)  # noqa: DJ001
    agent_id = models.TextField(null=True)  # noqa: DJ001
    agent_type = models.TextField(null=True)  # noqa: DJ001
    cwd = models.TextField()
    mode = models.CharField(max_length=16)
    at = models.DateTimeField(null=True)
    """The time that the hooks were told. None in records from before hooks had a clock."""
    masked = models.BooleanField()
    steps = models.JSONField()
    disk = models.JSONField()
    asked = models.JSONField(null=True)
    first_input = models.JSONField(null=True)
    tool_input = models.JSONField()

    objects = DecisionQuerySet.as_manager()

    class Meta:
        indexes = [
            # It holds what filters compare, so a denial that they leave out is not read.
            models.Index(fields=["-id", "ts", "hook", "run"], condition=_DENIES, name="denials"),
            models.Index(_TOOL_START, "id", condition=_DENIES, name="denials_of_a_tool"),
            models.Index(fields=["run", "-id"], condition=_DENIES, name="denials_of_a_run"),
            models.Index(
                fields=["run", "-id"], condition=models.Q(tool_name="TodoWrite"), name="task_lists"
            ),
            models.Index(fields=["attempt", "seq"]),
            unaudited_index("ts", "unaudited_decisions"),
        ]


class HookStateChange(models.Model):
    """What one decision or event changed in the states of a run's hooks."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="hook_state_changes")
    sealed_edits = models.TextField()
