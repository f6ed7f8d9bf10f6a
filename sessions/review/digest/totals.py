"""Adding events to the totals that metrics report. A total only ever grows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import StrEnum
from uuid import UUID

from django.db import connection

from sessions.models import LIVE_STATES, Decision, Event, Run, State
from sessions.record.events import IDLE, StateChanged


class Counted(StrEnum):
    ENDINGS = "endings"
    """By state."""
    DECISIONS = "decisions"
    """By verdict, source and hook, with a space between them."""
    COST = "cost"
    QUEUE_WAIT = "queue_wait"
    JUDGING = "judging"


BUCKETS = {
    Counted.QUEUE_WAIT: (0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, float("inf")),
    Counted.JUDGING: (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30, float("inf")),
}
"""The upper bounds of each histogram, in seconds. Its keys are these, and `SUM`."""
SUM = "sum"

_ADD = """INSERT INTO agent_sessions_total (spec_id, measure, key, amount)
    VALUES (%s, %s, %s, %s) ON CONFLICT (spec_id, measure, key)
    DO UPDATE SET amount = agent_sessions_total.amount + excluded.amount"""

Addition = tuple[Counted, str, float]


def add_to_totals(
    batch: list[Event],
    runs: Mapping[UUID, Run],
    decisions: Mapping[int, Decision],
    costs: Mapping[int, float],
) -> None:
    """Pass each event once, inside a transaction. `costs` is what the batch cost, by spec."""
    sums: defaultdict[tuple[int, str, str], float] = defaultdict(float)
    for spec_id, usd in costs.items():
        sums[spec_id, Counted.COST.value, ""] += max(usd, 0)
    for event in batch:
        for measure, key, amount in _additions(event, decisions.get(event.pk)):
            sums[runs[event.run_id].spec_id, measure.value, key] += amount
    with connection.cursor() as cursor:
        cursor.executemany(_ADD, [(*key, amount) for key, amount in sorted(sums.items())])


def _additions(event: Event, decision: Decision | None) -> Iterator[Addition]:
    if decision and decision.verdict == "ask":
        return  # It is stored again with the answer from the person's own prompt.
    if decision:
        yield Counted.DECISIONS, f"{decision.verdict} {decision.source} {decision.hook or ''}", 1
        if decision.steps:
            yield from _observed(Counted.JUDGING, sum(step["ms"] for step in decision.steps) / 1000)
    elif event.type == StateChanged.type and event.data["state"] not in LIVE_STATES:
        if event.data.get("reason") != IDLE:
            yield Counted.ENDINGS, event.data["state"], 1
    elif event.type == StateChanged.type and event.data["state"] == State.RUNNING:
        states = Event.objects.filter(run=event.run_id, type=event.type, seq__lt=event.seq)
        before = states.order_by("-seq").first()
        if before and before.data["state"] == State.QUEUED:
            # Two machines wrote these times, and their clocks may differ.
            yield from _observed(Counted.QUEUE_WAIT, max((event.ts - before.ts).total_seconds(), 0))


def _observed(measure: Counted, seconds: float) -> Iterator[Addition]:
    yield measure, str(next(bound for bound in BUCKETS[measure] if seconds <= bound)), 1
    yield measure, SUM, seconds
