"""Setting people's daily budgets, and seeing how much of each is spent."""

from datetime import datetime
from typing import Annotated, Any

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import Sum
from pydantic import BaseModel, BeforeValidator, Field

from hooks_registry.models import Actor
from hooks_registry.registry.schema import Schema
from sessions.base.days import Zone
from sessions.configuration.groups import has_team
from sessions.models import PersonalBudget
from sessions.record.change_log import log_change
from sessions.runs.budgets import BudgetDay, budget_defaults


def _typed_dollars(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip().lower().removeprefix("$").strip()
    try:
        return None if text in ("", "none") else float(text)
    except ValueError:
        raise ValueError('Write dollars, such as 20 or 7.50, or "none" for no limit.') from None


Dollars = Annotated[
    Annotated[float, Field(ge=0, le=1_000_000, allow_inf_nan=False)] | None,
    BeforeValidator(_typed_dollars),
]


class Limit(Schema):
    daily_usd: Dollars = Field(None, description="What a person may spend a day. Null: no limit.")


class Defaults(Limit):
    time_zone: Zone = Field("UTC", description="Where a day begins, for specs' budgets too.")


class PersonsBudget(BaseModel):
    username: str
    daily_usd: float | None = Field(description="The limit that holds for them, if any.")
    own: bool = Field(description="Whether it is their own, and not the default.")
    spent_usd: float = Field(description="Today.")

    @property
    def used_up(self) -> bool:
        return self.daily_usd is not None and self.spent_usd >= self.daily_usd


class Budgets(BaseModel):
    daily_usd: float | None = Field(description="For each person who has no budget of their own.")
    time_zone: str
    day_ends_at: datetime
    people: list[PersonsBudget]


def get_budgets() -> Budgets:
    day = BudgetDay()
    own = dict(PersonalBudget.objects.values_list("person", "daily_usd"))
    spent = dict(day.spending.values_list("person").annotate(Sum("usd")))
    return Budgets(
        daily_usd=day.defaults.daily_usd,
        time_zone=day.defaults.time_zone,
        day_ends_at=day.ends_at,
        people=[
            PersonsBudget(
                username=person.get_username(),
                daily_usd=own.get(person.pk, day.defaults.daily_usd),
                own=person.pk in own,
                spent_usd=round(spent.get(person.pk, 0), 6),
            )
            for person in get_user_model().objects.filter(is_active=True).order_by("username")
        ],
    )


def budgets_are_needed() -> bool:
    """False for a single user, until they set one."""
    return has_team() or budget_defaults().daily_usd is not None or PersonalBudget.objects.exists()


def _worded(usd: float | None) -> str:
    return "no limit" if usd is None else f"${usd:,.2f} a day"


@transaction.atomic
def set_defaults(*, defaults: Defaults, author: Actor) -> None:
    stored = budget_defaults()
    if (stored.daily_usd, stored.time_zone) != (defaults.daily_usd, defaults.time_zone):
        before = f"{_worded(stored.daily_usd)} ({stored.time_zone})"
        stored.daily_usd, stored.time_zone = defaults.daily_usd, defaults.time_zone
        stored.save()
        after = f"{_worded(stored.daily_usd)} ({stored.time_zone})"
        log_change(author, "changed", "budget", "everyone", f"{before} → {after}")


@transaction.atomic
def set_personal_budget(*, person: Actor, limit: Limit | None, author: Actor) -> None:
    """With no `limit`, the default holds for the person again."""
    own = PersonalBudget.objects.filter(person=person)
    before = next((_worded(row.daily_usd) for row in own), "the default")
    if limit is None:
        own.delete()
    else:
        own.update_or_create(person=person, defaults={"daily_usd": limit.daily_usd})
    after = _worded(limit.daily_usd) if limit else "the default"
    if before != after:
        log_change(author, "changed", "budget", str(person), f"{before} → {after}")
