"""The daily budgets of a spec and of a person. Each limit is read as it now is."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, QuerySet, Sum
from django.dispatch import receiver
from django.utils import timezone

from hooks_registry.errors import Conflict
from hooks_registry.models import Actor
from sessions.base.days import InTimeZone, quarter_of
from sessions.models import Attempt, BudgetDefaults, PersonalBudget, Spec, Spending
from sessions.record import signals


class BudgetSpent(Conflict):
    pass


def budget_defaults() -> BudgetDefaults:
    return BudgetDefaults.objects.first() or BudgetDefaults(pk=1)


class BudgetDay:
    """Today, in the time zone that the installation keeps its budgets in."""

    def __init__(self) -> None:
        self.defaults = budget_defaults()
        zone = InTimeZone(time_zone=self.defaults.time_zone)
        self.date = zone.today()
        self.ends_at: datetime = zone.start_of(self.date, later=timedelta(days=1))
        self._quarters = zone.quarters(self.date, self.date)

    @property
    def spending(self) -> QuerySet[Spending]:
        return Spending.objects.filter(quarter__range=self._quarters, own_account=False)

    def spent(self, **whose: Any) -> float:
        return round(self.spending.filter(**whose).aggregate(usd=Sum("usd"))["usd"] or 0, 6)

    def spec_budgets(self, spec_id: int) -> list["Budget"]:
        name, body = Spec.objects.values_list("name", "body").get(pk=spec_id)
        limit = body.get("limits", {}).get("daily_budget_usd")
        if limit is None:
            return []
        spent = self.spent(spec_id=spec_id)
        return [Budget(name, f"its runs cost ${spent:g}", limit, spent, self)]

    def personal_budgets(self, person: Actor) -> list["Budget"]:
        own = PersonalBudget.objects.filter(person=person).first()
        limit = (own or self.defaults).daily_usd
        if limit is None:
            return []
        # Others read a stopped run's reason, and the sum may include specs that they cannot see.
        cause = f"their runs and follow-ups reached ${limit:g}"
        return [Budget(str(person), cause, limit, self.spent(person=person), self)]


@dataclass(frozen=True)
class Budget:
    """One limit, and what has been spent of it today."""

    owner: str
    cause: str
    limit: float
    spent: float
    day: BudgetDay

    @property
    def left(self) -> float:
        return round(self.limit - self.spent, 6)

    @property
    def refusal(self) -> str:
        if not self.limit:
            return f"The daily budget of {self.owner} is $0. An admin can raise it."
        zone = self.day.defaults.time_zone
        minutes = max(1, math.ceil((self.day.ends_at - timezone.now()).total_seconds() / 60))
        wait = f"{minutes // 60} h {minutes % 60} min".removeprefix("0 h ")
        return (
            f"The daily budget of {self.owner} is used up: {self.cause} on "
            f"{self.day.date} ({zone}). It starts again at 00:00 {zone}, in {wait}, or an admin "
            "can raise it."
        )


def add_spending(
    spec_id: int, usd: float, person: Actor | None = None, *, own_account: bool = False
) -> None:
    place: dict[str, Any] = {"spec_id": spec_id, "person": person, "own_account": own_account}
    place["quarter"] = quarter_of(timezone.now())
    while usd > 0 and not Spending.objects.filter(**place).update(usd=F("usd") + usd):
        Spending.objects.get_or_create(**place)


@receiver(signals.cost_added)
def _spend(attempt: Attempt, usd: float, **_: Any) -> None:
    add_spending(attempt.run.spec_id, usd, attempt.payer)


def _budgets_of(attempt: Attempt) -> list[Budget]:
    day, run = BudgetDay(), attempt.run
    # A scripted run costs nothing, so anyone may rehearse.
    personal = [] if run.scripted else day.personal_budgets(attempt.payer)
    return [*personal, *day.spec_budgets(run.spec_id)]


def _refusals(budgets: list[Budget]) -> str:
    return " ".join(budget.refusal for budget in budgets if budget.left <= 0)


def why_spent(attempt: Attempt) -> str:
    """Why the attempt may spend no more today. Empty if it may."""
    return _refusals(_budgets_of(attempt))


def require_budget(attempt: Attempt) -> None:
    if why := why_spent(attempt):
        raise BudgetSpent(why)


def require_personal_budget(person: Actor) -> None:
    if why := _refusals(BudgetDay().personal_budgets(person)):
        raise BudgetSpent(why)


def allowance(attempt: Attempt) -> float:
    """The most that an attempt which starts now could spend, if no other run spent anything.

    The CLI takes its cap once, so an attempt that may pass midnight gets the next day's too.
    """
    until = timezone.now() + timedelta(minutes=attempt.spec.limits.minutes)
    return min(
        (each.left + each.limit * (until > each.day.ends_at) for each in _budgets_of(attempt)),
        default=math.inf,
    )
