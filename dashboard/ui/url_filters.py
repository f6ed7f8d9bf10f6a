"""A service's filters, read from a page's URL and shown as menus."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.http import urlencode

from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Invalid
from hooks_registry.registry.schema import Schema
from sessions.configuration.specs import list_spec_names

Filter = TypeVar("Filter", bound=Schema)

_PLACES = ("page", "before")


class UrlFilters(Generic[Filter]):
    """A list's filters, parsed from the query string. `query` is None if there are `problems`."""

    def __init__(self, request: SignedInRequest, schema: type[Filter], **fixed: Any) -> None:
        typed = {name: request.GET.get(name, "").strip() for name in schema.model_fields}
        self.typed = {name: text for name, text in typed.items() if text and name not in fixed}
        self.chosen = {name: text for name, text in self.typed.items() if name not in _PLACES}
        self.menus: list[dict[str, Any]] = []
        self.problems: dict[str, str] = {}
        self.query: Filter | None = None
        self._schema, self._fixed, self.viewer = schema, fixed, request.user
        try:
            self.query = schema.parse(self.typed | fixed)
        except Invalid as error:
            self.problems = {str(where[0]): what for where, what in error.problems.items()}

    def lenient_query(self) -> Filter:
        """The query without the filters that are invalid."""
        sound = {name: text for name, text in self.typed.items() if name not in self.problems}
        return self._schema.parse(sound | self._fixed)

    @property
    def status(self) -> int:
        return 400 if self.problems else 200

    def link(self, names: Iterable[str] | None = None, **more: Any) -> str:
        """A query string that carries these filters, or all of them, to another page."""
        kept = {name: text for name, text in self.chosen.items() if not names or name in names}
        return f"?{urlencode(kept | more)}" if kept or more else ""

    @property
    def carried(self) -> str:
        """The filters that the tabs of Denials share."""
        return self.link(("hook", "tool", "spec", "since", "until"))

    @property
    def carried_to_history(self) -> str:
        return self.link(("spec", "run", "since", "until"))

    @property
    def weeks(self) -> list[dict[str, Any]]:
        """Links that set `since` and `until` to this week or the last, Monday to Sunday."""
        today = timezone.localdate()
        found = []
        for label, back in (("This week", 0), ("Last week", 7)):
            monday = today - timedelta(today.weekday() + back)
            days = {"since": str(monday), "until": str(monday + timedelta(6))}
            link = f"?{urlencode(self.chosen | days)}"
            found.append(
                {"label": label, "link": link, "chosen": days.items() <= self.typed.items()}
            )
        return found

    def spec_names(self) -> list[str]:
        """The names of the visible specs, and the chosen one even if it has been deleted."""
        chosen = "" if "spec" in self.problems else self.typed.get("spec", "")
        return sorted({*list_spec_names(viewer=self.viewer), chosen} - {""})

    def offer_specs(self) -> None:
        self.offer("spec", self.spec_names())

    def offer_scripted(self) -> None:
        self.offer("scripted", {"false": "Not scripted", "true": "Scripted"}, "Scripted or not")

    def offer(self, name: str, options: Iterable[str] | Mapping[str, str], blank: str = "") -> None:
        """Adds a menu. It includes the URL's value, which may name something that is gone."""
        labels = dict(options) if isinstance(options, Mapping) else {o: o for o in sorted(options)}
        chosen = self.typed.get(name, "")
        labels = {"": blank or f"Any {name}"} | {key: text for key, text in labels.items() if key}
        labels.setdefault(chosen, chosen)
        self.menus.append({"name": name, "chosen": chosen, "options": list(labels.items())})


def page_before(rows: QuerySet[Any], before: int | None, size: int) -> tuple[list[Any], int | None]:
    """One page of rows that are ordered by falling id, and the `before` of the next page."""
    found = list((rows.filter(id__lt=before) if before else rows)[: size + 1])
    return found[:size], found[size - 1].pk if len(found) > size else None
