"""What other pages show of budgets."""

from typing import TYPE_CHECKING

from django import template

from sessions.runs.budget_settings import budgets_are_needed
from sessions.runs.budgets import Budget, BudgetDay

if TYPE_CHECKING:
    from hooks_registry.models import Actor

register = template.Library()
register.simple_tag(budgets_are_needed)


@register.simple_tag
def personal_budgets(person: "Actor") -> list[Budget]:
    return BudgetDay().personal_budgets(person)


@register.filter
def as_typed(usd: float | None) -> str:
    return "" if usd is None else f"{usd:f}".rstrip("0").rstrip(".")
