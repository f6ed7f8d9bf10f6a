"""What runs did in a period, read from the tallies."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Annotated

from django.db.models import QuerySet, Sum
from pydantic import BaseModel, Field, StringConstraints

from hooks_registry.models import Actor, Hook
from sessions.base.days import InTimeZone
from sessions.models import LIVE_STATES, Spec, State, Tally
from sessions.review.digest.digesting import catch_up
from sessions.review.digest.tallying import EXPIRED, WAITS, Measure
from sessions.review.overview.people import PersonsCost, cost_by_person

LONGEST_BY_DAY = 92
ENDINGS = [state.value for state in State if state not in LIVE_STATES]
_OVER_TIME = (Measure.ENDINGS, Measure.DENIALS, Measure.WAITS, Measure.COST)


class Period(InTimeZone):
    days: int = Field(30, ge=1, le=366, description="Days up to and with today.")
    spec: Annotated[str, StringConstraints(strip_whitespace=True)] = ""
    scripted: bool = Field(False, description="Whether to count scripted runs too.")


class Series(BaseModel):
    name: str
    total: float
    values: list[float] = Field(description="One for each of `starts`.")


class QuietHook(BaseModel):
    name: str
    kind: str
    attempts: int = Field(description="How many attempts in the period had it attached.")


class Overview(BaseModel):
    starts: list[date] = Field(description="The first day of each step.")
    step_days: int = Field(description=f"1, or 7 for over {LONGEST_BY_DAY} days.")
    runs: list[Series] = Field(description="By their latest ending, on its day.")
    denials: list[Series] = Field(description="By hook, or `@` and the source. Most first.")
    waits: list[Series] = Field(description="Questions to people, by how long they waited.")
    cost_usd: Series
    cost_by_person: list[PersonsCost] = Field(description="Most first.")
    decisions: int
    mean_wait_seconds: float | None = Field(description="Of the questions that were answered.")
    quiet_hooks: list[QuietHook]
    scripted_left_out: int = Field(description="Scripted runs that ended and are not counted.")
    complete: bool = Field(description="False while a backlog of events is being counted.")


def get_overview(*, period: Period, viewer: Actor) -> Overview:
    complete, today = catch_up(), period.today()
    first = today - timedelta(days=period.days - 1)
    step = 1 if period.days <= LONGEST_BY_DAY else 7
    starts = [first + timedelta(days=offset) for offset in range(0, period.days, step)]
    every = Tally.objects.visible_to(viewer).filter(quarter__range=period.quarters(first, today))
    specs = Spec.objects.visible_to(viewer)
    if period.spec:
        specs = specs.filter(name=period.spec)
        every = every.filter(spec__name=period.spec)
    rows = every if period.scripted else every.filter(scripted=False)

    values: dict[str, dict[str, list[float]]] = {
        measure: defaultdict(lambda: [0.0] * len(starts)) for measure in _OVER_TIME
    }
    sums = rows.filter(measure__in=_OVER_TIME).values_list("measure", "quarter", "key")
    place = period.placing(starts)
    for measure, quarter, key, amount in sums.annotate(Sum("amount")):
        values[measure][key][place(quarter)] += amount

    def series(measure: Measure, name: str) -> Series:
        found = [round(value, 6) for value in values[measure][name]]
        return Series(name=name, total=round(sum(found), 6), values=found)

    denials = [series(Measure.DENIALS, name) for name in sorted(values[Measure.DENIALS])]
    waits = [series(Measure.WAITS, name) for name in WAITS]
    answered = sum(each.total for each in waits)
    return Overview(
        starts=starts,
        step_days=step,
        runs=[series(Measure.ENDINGS, name) for name in ENDINGS],
        denials=sorted(denials, key=lambda each: -each.total),
        waits=[*waits, series(Measure.WAITS, EXPIRED)],
        cost_usd=series(Measure.COST, ""),
        cost_by_person=cost_by_person(period.quarters(first, today), specs),
        decisions=int(_total(rows, Measure.DECISIONS)),
        mean_wait_seconds=(_total(rows, Measure.WAITED) / answered) if answered else None,
        quiet_hooks=_quiet_hooks(rows),
        scripted_left_out=(
            0 if period.scripted else int(_total(every.filter(scripted=True), Measure.ENDINGS))
        ),
        complete=complete,
    )


def _total(rows: QuerySet[Tally], measure: Measure) -> float:
    return rows.filter(measure=measure).aggregate(total=Sum("amount"))["total"] or 0


def _quiet_hooks(rows: QuerySet[Tally]) -> list[QuietHook]:
    fired = rows.filter(measure=Measure.FIRED).values("key")
    quiet = rows.filter(measure=Measure.ATTACHED).exclude(key__in=fired)
    attempts = dict(quiet.values_list("key").annotate(Sum("amount")))
    return [
        QuietHook(name=hook.name, kind=hook.version.body["kind"], attempts=attempts[hook.name])
        for hook in Hook.objects.active()
        if hook.name in attempts
    ]
