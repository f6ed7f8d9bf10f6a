"""Adding events to the sums of their quarter hours."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum
from uuid import UUID

from django.db import connection

from sessions.base.days import quarter_of
from sessions.models import DENYING, LIVE_STATES, Approval, Decision, Event, Run, Tallied
from sessions.record import events


class Measure(StrEnum):
    ENDINGS = "endings"
    DECISIONS = "decisions"
    DENIALS = "denials"
    """By hook, or by "@" and the source where no hook decided."""
    WAITS = "waits"
    WAITED = "waited"
    """Seconds until the answers that people gave."""
    COST = "cost"
    ATTACHED = "attached"
    FIRED = "fired"


WAITS = {"Under 1 min": 60, "1 to 5 min": 300, "Over 5 min": float("inf")}
EXPIRED = "Expired"

_ADD = """INSERT INTO agent_sessions_tally (quarter, spec_id, scripted, measure, key, amount)
    VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (measure, quarter, spec_id, scripted, key)
    DO UPDATE SET amount = agent_sessions_tally.amount + excluded.amount"""

Sums = defaultdict[tuple[int, int, bool, str, str], float]


def tally(
    batch: list[Event], runs: Mapping[UUID, Run], decisions: Mapping[int, Decision]
) -> dict[int, float]:
    """Adds events to the tallies, and returns what they cost by spec.

    Pass each event once, in order, inside a transaction.
    """
    sums: Sums = defaultdict(float)
    known = Tallied.objects.in_bulk(runs)
    counters: dict[UUID, _Counter] = {}
    for event in batch:
        if event.run_id not in counters:
            counters[event.run_id] = _Counter(runs[event.run_id], known.get(event.run_id), sums)
        counters[event.run_id].count(event, decisions.get(event.pk))
    Tallied.objects.bulk_create(
        [counter.tallied for counter in counters.values()],
        update_conflicts=True,
        unique_fields=["run"],
        update_fields=["cost_usd", "ending", "ended_in"],
    )
    with connection.cursor() as cursor:
        cursor.executemany(_ADD, [(*key, amount) for key, amount in sorted(sums.items())])
    costs: dict[int, float] = defaultdict(float)
    for (_, spec_id, _, measure, _), amount in sums.items():
        if measure == Measure.COST:
            costs[spec_id] += amount
    return costs


class _Counter:
    def __init__(self, run: Run, tallied: Tallied | None, sums: Sums) -> None:
        self.tallied = tallied or Tallied(run=run)
        self._run, self._sums = run, sums

    def count(self, event: Event, decision: Decision | None) -> None:
        data, tallied = event.data, self.tallied
        self._quarter = quarter_of(event.ts)
        if event.seq == 1 or event.type == events.FollowedUp.type:
            self._attempt(data.get("attempt", 1))
        match event.type:
            case events.StateChanged.type:
                self._state(data["state"])
            case events.Decided.type if decision:
                self._decision(decision)
            case events.HookActed.type:
                self._add(Measure.FIRED, data["hook"])
            case events.Answered.type if not data["standing"] and data["status"] != "withdrawn":
                self._answer(self._run.approvals.get(id=data["id"]))
            case events.Usage.type if data["cost_usd"] is not None:
                self._add(Measure.COST, amount=data["cost_usd"] - tallied.cost_usd)
                tallied.cost_usd = data["cost_usd"]

    def _add(
        self, measure: Measure, key: str = "", amount: float = 1, quarter: int | None = None
    ) -> None:
        run, quarter = self._run, quarter or self._quarter
        self._sums[quarter, run.spec_id, run.scripted, measure.value, key] += amount

    def _attempt(self, number: int) -> None:
        for name in self._run.attempts.filter(number=number).values_list(
            "hook_versions__hook__name", flat=True
        ):
            if name:
                self._add(Measure.ATTACHED, name)

    def _state(self, state: str) -> None:
        tallied = self.tallied
        if tallied.ending:
            self._add(Measure.ENDINGS, tallied.ending, -1, tallied.ended_in)
        tallied.ending, tallied.ended_in = "", None
        if state not in LIVE_STATES:
            self._add(Measure.ENDINGS, state)
            tallied.ending, tallied.ended_in = state, self._quarter

    def _decision(self, decision: Decision) -> None:
        if decision.verdict == "ask":
            return  # It is stored again with the answer from the person's own prompt.
        self._add(Measure.DECISIONS)
        if decision.verdict in DENYING:
            self._add(Measure.DENIALS, decision.hook or f"@{decision.source}")
        fired = {
            step["hook"]
            for step in decision.steps
            if step["verdict"]
            or step["new_input"] is not None
            or step["context"]
            or step["end_turn"]
        }
        for name in filter(None, {*fired, decision.hook}):
            self._add(Measure.FIRED, name)

    def _answer(self, approval: Approval) -> None:
        if approval.status == Approval.Status.EXPIRED:
            self._add(Measure.WAITS, EXPIRED)
        elif approval.answered_at:
            seconds = (approval.answered_at - approval.created_at).total_seconds()
            self._add(Measure.WAITS, next(name for name, top in WAITS.items() if seconds < top))
            self._add(Measure.WAITED, amount=seconds)
