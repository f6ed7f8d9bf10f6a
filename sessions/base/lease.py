"""The lease by which one worker holds a run, a push or a replay."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from sessions.models import Push, Replay, Run, State
from sessions.models.choices import Driver

Row = TypeVar("Row", bound=Run | Push | Replay)


@dataclass(frozen=True)
class Lease(Generic[Row]):
    """Claim, heartbeat and resend for a model with a `state` and a `heartbeat_at`.

    A worker takes a queued row, and renews the lease while it works. The reaper ends rows whose
    lease has expired, and sends the tasks of queued rows again, since Redis may lose them.
    While a row is queued, `heartbeat_at` says when its task was last sent.
    """

    rows: QuerySet[Row]
    held_in: tuple[str, ...] = (State.RUNNING,)
    resend_after: timedelta = timedelta(seconds=5)

    def queued(self) -> QuerySet[Row]:
        return self.rows.filter(state=State.QUEUED).order_by("created_at")

    def held(self) -> QuerySet[Row]:
        return self.rows.filter(state__in=self.held_in)

    def take(self, row_id: UUID | str, **changes: Any) -> bool:
        """False if the row is no longer queued, or a constraint forbids it to run now."""
        changes = {"state": State.RUNNING, "heartbeat_at": timezone.now(), **changes}
        try:
            with transaction.atomic():
                return bool(self.queued().filter(id=row_id).update(**changes))
        except IntegrityError:
            return False

    def renew(self, **which: Any) -> bool:
        """The heartbeat. False if none of the matching rows is still held."""
        return bool(self.held().filter(**which).update(heartbeat_at=timezone.now()))

    def expired(self, silent_since: datetime) -> QuerySet[Row]:
        return self.held().filter(heartbeat_at__lt=silent_since)

    def due_for_resend(self) -> QuerySet[Row]:
        return self.queued().filter(heartbeat_at__lt=timezone.now() - self.resend_after)

    def take_resend(self, row_id: UUID) -> bool:
        """True for just one of several reapers, which must then send the row's task."""
        return bool(self.due_for_resend().filter(id=row_id).update(heartbeat_at=timezone.now()))


RUN_LEASE = Lease(Run.objects.filter(driver=Driver.WORKER), held_in=(State.RUNNING, State.WAITING))
PUSH_LEASE = Lease(Push.objects.all(), resend_after=timedelta(seconds=10))
REPLAY_LEASE = Lease(Replay.objects.all())
