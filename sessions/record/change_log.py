"""The log of who changed what. Entries are only ever added."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from pydantic import Field

from hooks_registry.models import Actor
from sessions.base.days import Days
from sessions.models import LogEntry


class LogFilter(Days):
    author: str = ""
    kind: str = Field("", examples=["hook", "spec", "secret", "root", "import", "person", "token"])
    action: str = Field("", examples=["created", "changed", "deleted"])
    name: str = Field("", description="Part of the name of what was changed.")


def log_change(author: Actor, action: str, kind: str, name: str, detail: str = "") -> None:
    """Reads as a sentence: `log_change(author, "deleted", "hook", name)`. Give it no secret."""
    if not transaction.get_connection().in_atomic_block:
        raise RuntimeError("Log a change in the transaction that makes it.")
    LogEntry.objects.create(author=author, action=action, kind=kind, name=name, detail=detail)


def changed_keys(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    """Names the keys that differ, but no text: it may become a secret, and the log is kept."""
    keys = (key for key in {**after, **before} if before.get(key) != after.get(key))
    return ", ".join(_worded(key, after.get(key)) for key in keys)


def _worded(key: str, value: Any) -> str:
    """A switch's bare name would read as if it had been turned on."""
    if key == "enabled":
        return "enabled" if value else "disabled"
    return f"{key} {'on' if value else 'off'}" if isinstance(value, bool) else key


def list_changes(*, filters: LogFilter) -> QuerySet[LogEntry]:
    wanted = {
        "author__username": filters.author.lower(),
        "kind": filters.kind.lower(),
        "action": filters.action.lower(),
        "name__icontains": filters.name,
    }
    given = {lookup: value for lookup, value in wanted.items() if value}
    entries = LogEntry.objects.filter(**given, **filters.moments("created_at"))
    return entries.select_related("author").order_by("-id")


def filter_choices() -> dict[str, list[str]]:
    """The values that occur in the log, for each filter that has a menu."""
    columns = {"author": "author__username", "kind": "kind", "action": "action"}
    return {
        name: list(LogEntry.objects.order_by(column).values_list(column, flat=True).distinct())
        for name, column in columns.items()
    }
