"""A worker's hold on a run. Every write is conditional on it."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils import timezone

from hooks_registry.errors import HookboardError
from hooks_registry.facts.tools import NETWORK_ACCESS
from hooks_registry.record.records import DecisionRecord
from hooks_registry.secrecy.redaction import cut
from sessions.models import DENYING, Approval, Attempt, ConversationPart, Decision, Run, State
from sessions.record.events import Decided, EventData, Observation, StateChanged, Usage
from sessions.record.inserting import insert
from sessions.record.journal import (
    Superseded,
    Unnumbered,
    append_event,
    hold_run,
    store_events,
    unnumbered,
)
from sessions.review.denials.grouping import Objection, add_to_group, objections_in
from sessions.runs.budgets import add_spending
from sessions.runs.conversation import follow_up
from sessions.runs.endings import Ending, end_run
from sessions.runs.unread_messages import deliverable
from sessions.worker.attempt import statements


@dataclass(frozen=True)
class Claim:
    attempt: Attempt
    token: uuid.UUID
    queued: list[Unnumbered] = field(default_factory=list)
    """Events that go with the next write. One thread adds at the end, and one takes the start."""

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
                append_event(
                    attempt.run_id,
                    StateChanged(state=State.RUNNING.value),
                    {"state": State.QUEUED},
                    state=State.RUNNING,
                    claim=token,
                    heartbeat_at=now,
                    started_at=attempt.run.started_at or now,
                    working_since=now,
                )
                if not waiting.update(started_at=now, worker=worker):
                    raise Superseded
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

    def append(self, *more: EventData) -> None:
        """Stores the queued events, and then these."""
        waiting = self.queued[:]
        if events := [*waiting, *map(unnumbered, more)]:
            with transaction.atomic():
                last = statements.take_numbers(self.run_id, self.token, len(events))
                store_events(self.run_id, events, last)
            del self.queued[: len(waiting)]

    def store_queued(self) -> None:
        self.append()

    def store_usage(self, usage: Usage) -> None:
        self.store_queued()
        with transaction.atomic():
            seq = statements.take_numbers(self.run_id, self.token, 1)
            before = statements.swap_usage(self.run_id, usage)
            store_events(self.run_id, [unnumbered(usage)], seq)
            add_spending(self.attempt.run.spec_id, (usage.cost_usd or 0) - before)

    def store_decision(self, record: DecisionRecord) -> None:
        # Reading a long command takes time, so it is done before the database is held.
        objections, waiting = objections_in(record, self.attempt.run.workspace), self.queued[:]
        self._store_decision(record, objections, waiting)
        del self.queued[: len(waiting)]

    @transaction.atomic
    def _store_decision(
        self, record: DecisionRecord, objections: list[Objection], waiting: list[Unnumbered]
    ) -> None:
        denied = record.verdict in DENYING
        # The CLI or the sandbox may refuse a call that is already counted, as allowed.
        repeat = (
            record.source == "sandbox"
            or record.tool_name == NETWORK_ACCESS
            or (
                record.source == "cli"
                and self.attempt.decisions.filter(tool_use_id=record.tool_use_id).exists()
            )
        )
        seq = statements.take_numbers(
            self.run_id,
            self.token,
            len(waiting) + 1,
            calls=int(not repeat),
            denials=int(denied),
            unless_cancelled=not denied,
        )
        place = {"run_id": self.run_id, "attempt_id": self.attempt.pk, "seq": seq}
        row = {**place, "ts": timezone.now(), **record.model_dump()}
        insert(Decision, [row])
        row_id = statements.decision_id(self.attempt.pk, seq)
        store_events(self.run_id, [*waiting, unnumbered(_decided(row_id, record))], seq)
        if denied and record.source != "sandbox" and record.tool_name != NETWORK_ACCESS:
            self._overrule_approvals(record)
        for objection in objections:
            add_to_group(objection, Decision(id=row_id, **row), self.attempt.run)

    def _overrule_approvals(self, denial: DecisionRecord) -> None:
        by = {"person": denial.answered_by, "hook": denial.hook}.get(denial.source)
        self.attempt.run.approvals.filter(
            status=Approval.Status.APPROVED,
            tool_use_id=denial.tool_use_id,
            tool_name=denial.tool_name,
        ).update(denied_by=by or "Hookboard")

    @transaction.atomic
    def store_conversation(self, sealed: list[tuple[str, str]]) -> None:
        statements.hold(self.run_id, self.token)
        ConversationPart.objects.bulk_create(
            ConversationPart(run_id=self.run_id, subpath=subpath, sealed_entries=entries)
            for subpath, entries in sealed
        )

    def has_successor(self) -> bool:
        return Attempt.objects.filter(run_id=self.run_id, number__gt=self.attempt.number).exists()

    def unread(self) -> int:
        return deliverable(self.attempt.run).count()

    def orders(self) -> statements.Orders:
        return statements.orders(self.run_id, self.token)

    @transaction.atomic
    def end(self, ending: Ending, *, verifying: bool = False) -> None:
        end_run(self.run_id, ending, claim=self.token)
        run = hold_run(self.run_id)
        # A message that came in the run's last moment, or during `verify`, is a follow-up.
        late = deliverable(run).exists() and not run.cancelled_by
        if late and (verifying or ending.state == State.SUCCEEDED):
            with suppress(HookboardError), transaction.atomic():
                follow_up(run)


def _decided(row_id: int, record: DecisionRecord) -> Decided:
    rewriters = [s.hook for s in record.steps if s.new_input is not None and not s.observe]
    observed = {
        step.hook: Observation(
            hook=step.hook, version=step.version, verdict=step.verdict, reason=step.reason
        )
        for step in record.steps
        if step.observe and step.verdict not in (None, "allow") and step.verdict
    }
    shared = {name: getattr(record, name) for name in Decided.model_fields if name in vars(record)}
    # The row keeps the input whole; a frame stays small enough for any socket client.
    shared["tool_input"] = cut(record.tool_input)
    return Decided(
        id=row_id,
        rewritten_by=list(dict.fromkeys(rewriters)) if record.first_input is not None else [],
        observed=list(observed.values()),
        **shared,
    )
