"""Reading a page's filters from its address."""

from typing import TypeVar

from django.http import HttpRequest

from hooks_registry.errors import Invalid
from hooks_registry.schema import Schema
from sessions.models import Spec

Filters = TypeVar("Filters", bound=Schema)


def read_filters(request: HttpRequest, schema: type[Filters]) -> tuple[Filters, dict[str, str]]:
    """The filters that make sense, and what is wrong with each of the others."""
    given = {name: request.GET[name] for name in schema.model_fields if request.GET.get(name)}
    try:
        return schema.parse(given), {}
    except Invalid as error:
        problems = {str(where[0]): what for where, what in error.problems.items()}
        return schema.parse({k: v for k, v in given.items() if k not in problems}), problems


def spec_names(chosen: str) -> list[str]:
    """The chosen one may have been deleted."""
    return sorted({*Spec.objects.active().values_list("name", flat=True), chosen} - {""})
