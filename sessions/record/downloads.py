"""A run's record as files. Each is built from the database, a line at a time."""

import heapq
from collections.abc import Iterator
from typing import Any

from hooks_registry.record.records import DecisionRecord, HookNote
from hooks_registry.record.transcript import audit_line, call_line, line
from sessions.models import Run
from sessions.record.events import HookActed, ToolResult

_DECISION_FIELDS = [
    name for name in DecisionRecord.model_fields if name not in ("disk", "at", "states")
]


def _in_order(rows: Any, batch: int) -> Iterator[Any]:
    """Reads rows in batches by `seq`, so that no cursor stays open while a client reads slowly."""
    last = 0
    while found := list(rows.filter(seq__gt=last).order_by("seq")[:batch]):
        yield from found
        last = found[-1].seq


def transcript_lines(*, run: Run) -> Iterator[str]:
    calls = (
        (row.seq, call_line(row.ts, {name: getattr(row, name) for name in _DECISION_FIELDS}))
        for row in _in_order(run.decisions, 50)
    )
    results = (
        (row.seq, line(row.ts, "post_tool_use", tool=row.data.pop("tool_name"), **row.data))
        for row in _in_order(run.events.filter(type=ToolResult.type), 200)
        if row.data.pop("ran")
    )
    return (text for _, text in heapq.merge(calls, results))


def has_audit_log(*, run: Run) -> bool:
    if run.transcript_removed:  # The audit log's lines are stored as events.
        return False
    chains = (attempt.chain for attempt in run.attempts.all())
    return any(hook.definition.kind == "audit_log" for chain in chains for hook in chain)


def audit_lines(*, run: Run) -> Iterator[str]:
    for row in _in_order(run.events.filter(type=HookActed.type, data__what="audit"), 500):
        yield audit_line(row.ts, HookNote.model_validate(row.data))
