"""Which rows the audit seals, and what it reads of each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Case, F, Model, OuterRef, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import Cast, Coalesce, Replace

from hooks_registry.facts.tools import PUSH_BRANCH
from sessions.models import Approval, Decision, HistoryEntry, LogEntry, Message, Push, Signature
from sessions.models.audit import SignIn


class Row(NamedTuple):
    """A row as the audit reads it."""

    name: str
    at: datetime
    facts: dict[str, Any]
    content: dict[str, Any]


@dataclass(frozen=True)
class Source:
    """A table whose rows become entries of one kind."""

    kind: str
    model: type[Model]
    time: str
    """A row is sealed once this is set."""
    facts: Mapping[str, Any]
    """What the entry keeps for good. Only names and Hookboard's own words, never free text."""
    content: str
    """The fields under the digest. Changing this list would make every sealed row look edited."""

    def rows(self) -> QuerySet[Any]:
        return self.model._default_manager.filter(**{f"{self.time}__isnull": False})

    def name_of(self, key: object) -> str:
        return f"{self.kind}/{key}"

    def read(self, keys: Iterable[Any], *, with_facts: bool = True) -> list[Row]:
        fields = [self.time, *self.content.split()]
        facts = self.facts if with_facts else {}
        found = self.rows().filter(pk__in=keys).order_by(self.time, "pk")
        # Some facts are fields too, and Django 5.2.0 selects a repeated name only once.
        aliased = {
            f"fact_{name}": F(at) if isinstance(at, str) else at for name, at in facts.items()
        }
        return [
            Row(
                self.name_of(values["pk"]),
                values[self.time],
                {name: values[f"fact_{name}"] for name in facts},
                {name.replace("__", "_"): values[name] for name in fields},
            )
            for values in found.values("pk", *fields, **aliased)
        ]


def _name_in(rows: QuerySet[Any]) -> Subquery:
    return Subquery(rows.values("author__username")[:1])


def _without_dashes(text: Any) -> Replace:
    """SQLite stores a UUID without them."""
    return Replace(Cast(text, TextField()), Value("-"), output_field=TextField())


_OF_A_RUN = {"run": "run_id", "spec": "run__spec__name"}
_ITS_PUSH = Push.objects.alias(call=_without_dashes("id")).filter(
    run=OuterRef("run"), call=_without_dashes(OuterRef("tool_use_id"))
)
_EARLIER_MESSAGES = Message.objects.filter(run=OuterRef("run"), seq__lt=OuterRef("seq"))

_ALL = (
    Source(
        "change",
        LogEntry,
        "created_at",
        {"person": "author__username", "action": "action"},
        "author_id action kind name detail",
    ),
    Source(
        "sign_in",
        SignIn,
        "ts",
        {"person": "person__username", "method": "method", "succeeded": "succeeded"},
        "person_id method succeeded address",
    ),
    Source(
        "signature",
        Signature,
        "ts",
        {
            "person": "person__username",
            "run": "approval__run_id",
            "spec": "approval__run__spec__name",
        },
        # The question's own entry has its input, and the decision's has the signers who counted.
        "approval_id person_id note approval__tool_use_id",
    ),
    Source(
        "approval",
        HistoryEntry,
        "ts",
        {"person": "person__username", **_OF_A_RUN, "answer": "answer"},
        "run_id person_id answer detail answers approval_id approval__tool_name "
        "approval__tool_use_id approval__tool_input approval__edited_input approval__asks "
        "approval__status approval__answered_by_id approval__note approval__needs",
    ),
    Source(
        "decision",
        Decision,
        "ts",
        {
            "person": Coalesce(
                Case(When(tool_name=PUSH_BRANCH, then=_name_in(_ITS_PUSH))),
                F("run__author__username"),
            ),
            "last_message_by": _name_in(_EARLIER_MESSAGES.order_by("-seq")),
            **_OF_A_RUN,
            "driver": "run__driver",
            **{name: name for name in ("verdict", "hook", "source", "answered_by", "signers")},
        },
        "run_id run__author_id attempt_id seq tool_name tool_input first_input verdict hook "
        "version reason source answered_by tool_use_id agent_id agent_type cwd mode at masked "
        "steps disk asked signers",
    ),
    Source(
        "push",
        Push,
        "ended_at",
        {"person": "author__username", **_OF_A_RUN, "state": "state"},
        "run_id author_id created_at branch state commit error message author_name author_email "
        "digest override pull_request_url",
    ),
)
SOURCES = {source.kind: source for source in _ALL}


def source_of(model: type[Model]) -> Source | None:
    return next((source for source in _ALL if source.model is model), None)


def rows_that_show(row: Model) -> QuerySet[Any]:
    """The rows whose audited content changes with this one, if its table is audited."""
    if isinstance(row, Approval):
        return HistoryEntry.objects.filter(approval=row)
    return type(row)._default_manager.filter(pk=row.pk)
