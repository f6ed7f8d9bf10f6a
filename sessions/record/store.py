"""The one store of an attempt's decisions and events, whoever drives the session."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, Q
from django.utils import timezone

from hooks_registry.calls import State
from hooks_registry.facts.tools import NETWORK_ACCESS, PUSH_BRANCH
from hooks_registry.record.records import DecisionRecord
from hooks_registry.secrecy.redaction import cut
from sessions.models import DENYING, LIVE_STATES, Attempt, Decision, Run
from sessions.record import signals
from sessions.record.events import Decided, EventData, Observation, Usage
from sessions.record.hook_states import hook_states, store_hook_states
from sessions.record.journal import Unnumbered, store_events, take_numbers, unnumbered


class RunStore:
    """Writes for one attempt. A write that is no longer its to make raises `Superseded`.

    A worker passes its claim's token, and can write while the run still has that token. With none,
    a store can write while the attempt lasts and no worker has claimed it. A push and a client's
    session may write after the attempt's end, so their callers hold the run (`run_is_held`).
    """

    def __init__(
        self, attempt: Attempt, claim: UUID | None = None, *, run_is_held: bool = False
    ) -> None:
        self.attempt = attempt
        self.queued: list[Unnumbered] = []
        """Events that go with the next write. One thread appends, and another stores them."""
        self.unsaved_states: dict[str, State] = {}
        """The new states that go with the queued events, by hook. Set them before queueing."""
        self._saved_states: dict[str, State] | None = None
        self._may_write = Q() if run_is_held else Q(claim=claim)
        self._may_allow = Q() if run_is_held else Q(cancelled_by="")
        if claim is None and not run_is_held:
            unended = Attempt.objects.filter(id=attempt.pk, ended_at=None)
            self._may_write &= Q(Exists(unended), state__in=LIVE_STATES)

    def queue(self, event: EventData) -> None:
        """Does not touch the database, so it is safe on an event loop."""
        self.queued.append(unnumbered(event))

    def append(self, *more: EventData) -> None:
        """Stores the queued events, and then these."""
        if self.queued or more:
            with self._writing() as events:
                events.extend(map(unnumbered, more))
                store_events(self.attempt.run_id, events, self._take_numbers(len(events)))

    def store_usage(self, usage: Usage) -> None:
        row = Run.objects.filter(id=self.attempt.run_id)
        with self._writing() as events:
            events.append(unnumbered(usage))
            store_events(self.attempt.run_id, events, self._take_numbers(len(events)))
            usd = (usage.cost_usd or 0) - (row.values_list("cost_usd", flat=True).get() or 0)
            row.update(**usage.model_dump())
            signals.cost_added.send(Run, attempt=self.attempt, usd=usd)

    def store_decision(self, record: DecisionRecord, *, again: bool = False) -> int:
        """Returns its `seq`. `again` says that the call is counted already.

        Once a cancel has been asked for, only a denial can be stored.
        """
        run, denied = self.attempt.run, record.verdict in DENYING
        prepared: dict[str, Any] = {}
        signals.pre_decision.send(Decision, run=run, record=record, prepared=prepared)
        with self._writing(record.states) as events:
            seq = self._take_numbers(
                len(events) + 1,
                *([] if denied else [self._may_allow]),
                call_count=F("call_count") + int(not (again or self._is_counted(record))),
                denial_count=F("denial_count") + int(denied),
            )
            decision = Decision.objects.create(
                run=run, attempt=self.attempt, seq=seq, **record.model_dump()
            )
            store_events(run.id, [*events, unnumbered(_decided(decision.pk, record))], seq)
            signals.decision_stored.send(Decision, run=run, decision=decision, prepared=prepared)
        return seq

    def _is_counted(self, record: DecisionRecord) -> bool:
        """The CLI or the sandbox may refuse a call that is already counted, as allowed."""
        if record.source == "sandbox" or record.tool_name in (NETWORK_ACCESS, PUSH_BRANCH):
            return True
        return (
            record.source == "cli"
            and self.attempt.decisions.filter(tool_use_id=record.tool_use_id).exists()
        )

    @contextmanager
    def _writing(self, states: Mapping[str, State] | None = None) -> Iterator[list[Unnumbered]]:
        """A transaction, and a copy of the queue. Those events stay queued unless it commits."""
        events = self.queued[:]
        count, unsaved = len(events), dict(self.unsaved_states)
        changed, run_id = {**unsaved, **(states or {})}, self.attempt.run_id
        if changed and self._saved_states is None:
            self._saved_states = hook_states(run_id=run_id)
        saved = self._saved_states if self._saved_states is not None else {}
        with transaction.atomic():
            yield events
            if changed:
                store_hook_states(run_id=run_id, before=saved, changed=changed)
        del self.queued[:count]
        saved |= changed
        for name, state in unsaved.items():
            if self.unsaved_states[name] is state:
                del self.unsaved_states[name]

    def _take_numbers(self, count: int, *conditions: Q, **changes: Any) -> int:
        # A run that writes is alive, even if the heartbeat cannot get its turn at a busy database.
        only_if, now = Q(self._may_write, *conditions), timezone.now()
        return take_numbers(self.attempt.run_id, count, only_if, heartbeat_at=now, **changes)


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
