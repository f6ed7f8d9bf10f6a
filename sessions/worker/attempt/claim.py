"""A worker's lease on a run, from taking an attempt to ending it."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from hooks_registry.errors import Forbidden, HookboardError
from sessions.base.lease import RUN_LEASE
from sessions.models import Attempt, Run, State
from sessions.record.events import StateChanged
from sessions.record.journal import Superseded, append_event, hold_run
from sessions.runs.authority import why_not_new_hooks
from sessions.runs.conversation import follow_up
from sessions.runs.endings import Ending, end_run
from sessions.runs.launching import save_with_baseline
from sessions.runs.unread_messages import deliverable


@dataclass(frozen=True)
class Claim:
    """A lease: while the run's row has this token, no other worker can write to the run."""

    attempt: Attempt
    token: uuid.UUID

    @classmethod
    def take(cls, attempt_id: int, worker: str) -> "Claim | None":
        """None if the attempt was taken or ended before, so a repeated task does nothing."""
        token, now = uuid.uuid4(), timezone.now()
        waiting = Attempt.objects.filter(id=attempt_id, started_at=None, ended_at=None)
        attempt = waiting.select_related("run").first()
        if attempt is None:
            return None
        try:
            with transaction.atomic():
                times = {"started_at": attempt.run.started_at or now, "working_since": now}
                taken = RUN_LEASE.take(attempt.run_id, claim=token, heartbeat_at=now, **times)
                if not (taken and waiting.update(started_at=now, worker=worker)):
                    raise Superseded
                append_event(attempt.run_id, StateChanged(state=State.RUNNING.value))
        except Superseded:
            return None
        attempt.run.refresh_from_db()
        return cls(attempt, token)

    @property
    def run_id(self) -> uuid.UUID:
        return self.attempt.run_id

    def update(self, **changes: Any) -> None:
        if not Run.objects.filter(id=self.run_id, claim=self.token).update(**changes):
            raise Superseded("this worker no longer holds the run")

    def hold(self) -> Run:
        """Locks the run until the transaction ends, if this claim still stands."""
        return hold_run(self.run_id, claim=self.token)

    @transaction.atomic
    def take_baseline(self) -> None:
        """The baseline may have changed while the attempt was queued."""
        run, attempt = self.hold(), self.attempt
        queued = Attempt(run=run, chain_body=attempt.chain_body)
        save_with_baseline(attempt, attempt.hook_versions.all())
        # A command hook trusts the scripts that it finds, which only the spec's own ref earns.
        trusted = attempt.number == 1 and attempt.spec.workspace == run.spec.definition.workspace
        if not trusted and (why := why_not_new_hooks(queued, attempt, None)):
            raise Forbidden(why)

    def has_successor(self) -> bool:
        return Attempt.objects.filter(run_id=self.run_id, number__gt=self.attempt.number).exists()

    @transaction.atomic
    def end(self, ending: Ending, *, verifying: bool = False) -> None:
        end_run(self.run_id, ending, claim=self.token)
        run = hold_run(self.run_id)
        # A message that came in the run's last moment, or during `verify`, is a follow-up.
        late = deliverable(run).first()
        if late and not run.cancelled_by and (verifying or ending.state == State.SUCCEEDED):
            with suppress(HookboardError), transaction.atomic():
                follow_up(run, late.author)
                if why := why_not_new_hooks(self.attempt, run.latest_attempt(), None):
                    raise Forbidden(why)
