"""The filters that the Runs and Denials pages keep in their address."""

from typing import Any, ClassVar, TypeVar

from django import forms
from django.db.models import Model, QuerySet

from hooks_registry.builtins import BUILT_INS
from hooks_registry.models import Hook
from hooks_registry.tools import TOOLS
from sessions.models import Spec, State

Row = TypeVar("Row", bound=Model)


class Filters(forms.Form):
    lookups: ClassVar[dict[str, str]]
    """By field, what it is compared with."""

    def offered(self) -> dict[str, list[str]]:
        raise NotImplementedError

    def apply(self, rows: QuerySet[Row]) -> QuerySet[Row]:
        if not self.is_valid():
            return rows.none()
        chosen = {name: value for name, value in self.cleaned_data.items() if value}
        return rows.filter(**{self.lookups[name]: value for name, value in chosen.items()})

    def menus(self) -> list[dict[str, Any]]:
        """A value from the address is offered too: it may name an MCP tool or a deleted hook."""
        menus = []
        for name, options in self.offered().items():
            chosen = (self[name].value() or "").strip()
            every = [option for option in dict.fromkeys([*options, chosen]) if option]
            menus.append({"name": name, "chosen": chosen, "options": every})
        return menus

    @property
    def narrows(self) -> bool:
        return any(self[name].value() for name in self.fields if name != "before")


def _spec_names() -> list[str]:
    return list(Spec.objects.active().values_list("name", flat=True))


class RunFilters(Filters):
    state = forms.ChoiceField(choices=State.choices, required=False)
    spec = forms.CharField(required=False)
    before = forms.DateTimeField(required=False)

    lookups = {"state": "state", "spec": "spec__name", "before": "created_at__lt"}

    def offered(self) -> dict[str, list[str]]:
        return {"state": State.values, "spec": _spec_names()}


class DenialFilters(Filters):
    hook = forms.CharField(required=False)
    tool = forms.CharField(required=False)
    spec = forms.CharField(required=False)
    run = forms.UUIDField(required=False)
    before = forms.IntegerField(required=False, min_value=1)

    lookups = {
        "hook": "hook",
        "tool": "tool_name",
        "spec": "run__spec__name",
        "run": "run_id",
        "before": "id__lt",
    }

    def offered(self) -> dict[str, list[str]]:
        hooks = Hook.objects.active().values_list("name", flat=True)
        return {
            "hook": [*hooks, *(built_in.name for built_in in BUILT_INS)],
            "tool": sorted([*TOOLS, "Agent"]),
            "spec": _spec_names(),
        }
