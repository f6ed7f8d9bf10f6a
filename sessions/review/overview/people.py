"""What each person's launches, follow-ups and schedules cost in a period."""

from django.db.models import QuerySet, Sum
from pydantic import BaseModel, Field

from sessions.models import Spec, Spending


class PersonsCost(BaseModel):
    person: str | None = Field(description="Null for earlier costs whose runs do not tell.")
    cost_usd: float


def cost_by_person(quarters: tuple[int, int], specs: QuerySet[Spec]) -> list[PersonsCost]:
    """Most first."""
    rows = Spending.objects.filter(quarter__range=quarters, spec__in=specs)
    sums = rows.values_list("person__username").annotate(total=Sum("usd"))
    return [
        PersonsCost(person=name, cost_usd=round(total, 6))
        for name, total in sums.order_by("-total", "person__username")
    ]
