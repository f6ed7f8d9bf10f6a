"""The history of who approved what, and who switched a run's mode."""

from collections.abc import Iterator
from typing import Any, Literal
from uuid import UUID

from django.contrib.auth import get_user_model
from django.db.models import QuerySet
from pydantic import Field

from hooks_registry.models import Actor
from sessions.base.days import Days
from sessions.models import Approval, HistoryEntry, Run
from sessions.record.events import ModeChanged
from sessions.record.journal import append_event

EntryKind = HistoryEntry.Answer


class HistoryFilter(Days):
    person: str = Field("", description="A username.")
    answer: Literal[
        "",
        "approved",
        "edited",
        "rejected",
        "stopped",
        "expired",
        "withdrawn",
        "signed",
        "standing",
        "revoked",
        "mode",
    ] = Field("", description="`edited` is those of `approved` whose input the person changed.")
    spec: str = Field("", description="A spec's name.")
    run: UUID | None = None


def usernames() -> list[str]:
    """The values that `HistoryFilter.person` can have. Removed people are among them."""
    return list(get_user_model().objects.values_list("username", flat=True))


def find_history(*, query: HistoryFilter, viewer: Actor) -> QuerySet[HistoryEntry]:
    """Newest first."""
    named = {
        "person__username": query.person,
        "answer": query.answer,
        "run__spec__name": query.spec,
        "run": query.run,
    }
    wanted: dict[str, Any] = {name: value for name, value in named.items() if value}
    if query.answer == "edited":
        wanted |= {"answer": "approved", "approval__edited_input__isnull": False}
    entries = HistoryEntry.objects.visible_to(viewer).filter(**wanted, **query.moments("ts"))
    return entries.select_related("person", "run__spec", "approval__standing").order_by("-id")


def whole_history(*, query: HistoryFilter, viewer: Actor) -> Iterator[HistoryEntry]:
    """All matching entries. They come in batches, so a slow client holds no cursor open."""
    entries = rest = find_history(query=query, viewer=viewer)
    while batch := list(rest[:200]):
        yield from batch
        rest = entries.filter(id__lt=batch[-1].pk)


def given_answers(*, approval: Approval) -> dict[str, str]:
    """A person's answers to the agent's questions, masked. The approval holds them encrypted."""
    entry = HistoryEntry.objects.filter(approval=approval).first()
    return (entry.answers or {}) if entry else {}


def change_mode(run: Run, mode: str, author: Actor) -> None:
    """Switches the run's mode, and records who did. The caller has locked the run."""
    if mode != run.mode:
        append_event(run.id, ModeChanged(mode=mode, by=str(author)), mode=mode)
        HistoryEntry.objects.create(
            run=run, person=author, answer=HistoryEntry.Answer.MODE, detail=f"{run.mode} → {mode}"
        )
