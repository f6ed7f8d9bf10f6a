"""Prometheus metrics, read from the database, so that every process gives the same answer."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate

from django.db.models import Count, Min, Sum
from django.utils import timezone
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from hooks_registry.models import Actor
from sessions.base.presence import live_workers
from sessions.models import LIVE_STATES, Approval, Run, Spec, State, Total
from sessions.review.digest.digesting import catch_up
from sessions.review.digest.totals import BUCKETS, SUM, Counted


class Metrics(Collector):
    """One scrape, of the specs that a person may see. No query reads an event or an ended run."""

    def __init__(self, actor: Actor) -> None:
        catch_up()
        self._specs = Spec.objects.visible_to(actor)
        self._totals: dict[str, dict[str, dict[str, float]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        """By spec name, measure and key. A deleted spec and its successor share their series."""
        totals = Total.objects.filter(spec__in=self._specs).order_by("key")
        for name, measure, key, amount in totals.values_list(
            "spec__name", "measure", "key"
        ).annotate(Sum("amount")):
            self._totals[name][measure][key] = amount
        # A series that starts at zero lets Prometheus see its first rise.
        self._names = sorted({*self._totals, *self._specs.active().values_list("name", flat=True)})

    def collect(self) -> Iterator[Metric]:
        yield from self._live()
        yield from self._counters()
        yield self._histogram(
            Counted.QUEUE_WAIT, "Time from a launch or follow-up until a worker took it."
        )
        yield self._histogram(Counted.JUDGING, "Time that a call's hooks took, without people.")
        yield from _workers()

    def _live(self) -> Iterator[Metric]:
        live = Run.objects.filter(state__in=LIVE_STATES, spec__in=self._specs)
        counts = Counter(live.values_list("spec__name", "state"))
        queued = live.filter(state=State.QUEUED).values_list("spec__name")
        since, now = dict(queued.annotate(Min("queued_at"))), timezone.now()
        pending = Approval.objects.filter(status=Approval.Status.PENDING, run__spec__in=self._specs)
        questions = dict(pending.values_list("run__spec__name").annotate(Count("id")))

        runs = GaugeMetricFamily("hookboard_runs", "Live runs.", labels=["spec", "state"])
        oldest = GaugeMetricFamily(
            "hookboard_oldest_queued_seconds", "The longest wait in the queue now.", labels=["spec"]
        )
        waiting = GaugeMetricFamily(
            "hookboard_approvals_waiting", "Questions that wait for a person.", labels=["spec"]
        )
        for name in self._names:
            for state in LIVE_STATES:
                runs.add_metric([name, str(state)], counts[name, state])
            oldest.add_metric([name], max((now - since.get(name, now)).total_seconds(), 0))
            waiting.add_metric([name], questions.get(name, 0))
        yield from (runs, oldest, waiting)

    def _counters(self) -> Iterator[Metric]:
        ended = CounterMetricFamily(
            "hookboard_runs_ended", "Endings of runs and follow-ups.", labels=["spec", "state"]
        )
        decisions = CounterMetricFamily(
            "hookboard_decisions",
            "Decisions. The hook is empty where none decided.",
            labels=["spec", "verdict", "source", "hook"],
        )
        cost = CounterMetricFamily("hookboard_cost_usd", "What runs cost.", labels=["spec"])
        for name in self._names:
            totals = self._totals[name]
            for state in State.values:
                if state not in LIVE_STATES:
                    ended.add_metric([name, state], totals[Counted.ENDINGS].get(state, 0))
            for key, amount in totals[Counted.DECISIONS].items():
                decisions.add_metric([name, *key.split(" ", 2)], amount)
            cost.add_metric([name], round(totals[Counted.COST].get("", 0), 6))
        yield from (ended, decisions, cost)

    def _histogram(self, measure: Counted, meaning: str) -> Metric:
        family = HistogramMetricFamily(f"hookboard_{measure}_seconds", meaning, labels=["spec"])
        bounds = BUCKETS[measure]
        for name in self._names:
            stored = self._totals[name][measure]
            counts = accumulate(stored.get(str(bound), 0) for bound in bounds)
            buckets = list(zip(map(floatToGoString, bounds), counts, strict=True))
            family.add_metric([name], buckets, stored.get(SUM, 0))
        return family


def _workers() -> Iterator[Metric]:
    workers = live_workers()
    yield GaugeMetricFamily("hookboard_workers", "Workers that are alive.", value=len(workers))
    slots = GaugeMetricFamily(
        "hookboard_worker_slots", "Slots of the workers that are alive.", labels=["worker", "state"]
    )
    for worker in workers:
        closed = max(worker.slots - worker.busy - worker.free, 0)
        for state, count in (("busy", worker.busy), ("free", worker.free), ("closed", closed)):
            slots.add_metric([worker.name, state], count)
    yield slots
