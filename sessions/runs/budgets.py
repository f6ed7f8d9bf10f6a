"""A spec's daily budget. Days are UTC, and the limit is the spec's as it now is."""

import math
from typing import Any

from django.db.models import F
from django.dispatch import receiver
from django.utils import timezone

from hooks_registry.errors import Conflict
from sessions.models import Run, Spec, Spending
from sessions.record import signals


class BudgetSpent(Conflict):
    pass


def add_spending(spec_id: int, usd: float) -> None:
    today = timezone.now().date()
    spending = Spending.objects.filter(spec_id=spec_id, day=today)
    while usd > 0 and not spending.update(usd=F("usd") + usd):
        Spending.objects.get_or_create(spec_id=spec_id, day=today)


@receiver(signals.cost_added)
def _spend(run: Run, usd: float, **_: Any) -> None:
    add_spending(run.spec_id, usd)


def spent_today(spec_id: int) -> float:
    row = Spending.objects.filter(spec_id=spec_id, day=timezone.now().date()).first()
    return round(row.usd, 6) if row else 0


def left_today(spec_id: int) -> float:
    """The dollars left of the spec's daily budget, or infinity if it has none."""
    body = Spec.objects.values_list("body", flat=True).get(pk=spec_id)
    limit = body.get("limits", {}).get("daily_budget_usd")
    return math.inf if limit is None else limit - spent_today(spec_id)


def why_spent(spec_id: int) -> str:
    return (
        f"The daily budget of {Spec.objects.get(pk=spec_id).name} is used up: its runs cost "
        f"${spent_today(spec_id):g} on {timezone.now().date()} (UTC). It starts again at "
        "00:00 UTC, or an admin can raise it."
    )


def require_budget(spec_id: int) -> float:
    """Returns what is left of today's budget, and refuses if nothing is."""
    if (left := left_today(spec_id)) <= 0:
        raise BudgetSpent(why_spent(spec_id))
    return left
