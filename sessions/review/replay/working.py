"""Works through a claimed replay, a batch of decisions at a time."""

import asyncio
import heapq
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import fields
from itertools import islice

from django.db import transaction
from django.db.models import Max, Q, QuerySet

from hooks_registry.registry.definitions import ChainedHook
from sessions.models import Attempt, Decision, Replay, ReplayedCall, ReplayState, Run, Spec
from sessions.review.replay.comparing import Comparison, ReplayDraft
from sessions.review.replay.queue import end_replay
from sessions.review.replay.recorded_calls import RecordedCall
from sessions.review.replay.recorded_events import RecordedEvent
from sessions.review.replay.request import ReplayRequest
from sessions.specs.definition import SpecDefinition

BATCH = 200
REPORT_SECONDS = 0.5
_COLUMNS = [field.name for field in fields(RecordedCall)]


def work(replay: Replay, *, abandoned: Callable[[], bool] = lambda: False) -> None:
    """Returns early once the replay is no longer running, as after a cancel."""
    # Its drafts are in `chain_body`.
    request = ReplayRequest.parse({**replay.request, "hooks": [], "draft_spec": None})
    drafts, runs = {}, Run.objects.none()
    for spec_id, frozen in replay.covered.items():
        chain = list(map(ChainedHook.parse, frozen["chain_body"]))
        definition = SpecDefinition.parse(frozen["spec_body"])
        drafts[spec_id] = ReplayDraft(definition, chain, request.enforce_observed)
        runs |= request.runs_of(Spec.objects.get(id=spec_id))
    # Live runs go on deciding meanwhile.
    last = Decision.objects.aggregate(last=Max("id"))["last"] or 0
    decisions = Decision.objects.filter(id__lte=last)
    counts = Counter(total=decisions.filter(run__in=runs).count())
    found: list[ReplayedCall] = []
    reported, run_id, comparison = 0.0, None, None
    with asyncio.Runner() as runner:
        for attempt in _attempts(Attempt.objects.filter(run__in=runs)):
            same_run, run_id = attempt.run_id == run_id, attempt.run_id
            counts["runs"] += not same_run
            draft = drafts[attempt.run.spec_id]
            comparison = Comparison(attempt, draft, comparison if same_run else None)
            calls = _calls(decisions.filter(attempt=attempt), steps=comparison.needs_steps)
            record: Iterator[RecordedCall | RecordedEvent]
            record = heapq.merge(calls, comparison.events(), key=lambda row: row.seq)
            while rows := list(islice(record, BATCH)):
                found += runner.run(comparison.compare(rows, counts))
                counts["done"] += sum(isinstance(row, RecordedCall) for row in rows)
                if len(found) >= BATCH or time.monotonic() - reported > REPORT_SECONDS:
                    if abandoned() or not _report(replay, counts, found):
                        return
                    reported, found = time.monotonic(), []
    if _report(replay, counts, found):
        end_replay(replay_id=replay.id, state=ReplayState.SUCCEEDED)


def _attempts(attempts: QuerySet[Attempt]) -> Iterator[Attempt]:
    """In pages, as an open cursor would keep SQLite from trimming its log."""
    attempts, beyond = attempts.select_related("run__author").order_by("run_id", "number"), Q()
    while page := list(attempts.filter(beyond)[:50]):
        yield from page
        last = page[-1]
        beyond = Q(run_id__gt=last.run_id) | Q(run_id=last.run_id, number__gt=last.number)


def _calls(decisions: QuerySet[Decision], *, steps: bool) -> Iterator[RecordedCall]:
    rows = decisions.order_by("seq").values_list(*(_COLUMNS if steps else _COLUMNS[:-1]))
    after = -1
    while batch := [RecordedCall(*row) for row in rows.filter(seq__gt=after)[:BATCH]]:
        yield from batch
        if len(batch) < BATCH:
            return
        after = batch[-1].seq


@transaction.atomic
def _report(replay: Replay, counts: Counter[str], found: list[ReplayedCall]) -> bool:
    running = Replay.objects.filter(id=replay.id, state=ReplayState.RUNNING)
    if not running.update(**{str(name): count for name, count in counts.items()}):
        return False
    for call in found:
        call.replay = replay
    ReplayedCall.objects.bulk_create(found)
    return True
