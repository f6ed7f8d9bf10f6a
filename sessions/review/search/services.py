"""Searching all transcripts, and one run's."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Annotated
from uuid import UUID

from django.utils import timezone
from pydantic import Field, StringConstraints

from hooks_registry.models import Actor
from hooks_registry.registry.schema import Schema
from sessions.models import Event, Passage, Run, Spec
from sessions.record.events import ApprovalAsked, Decided, HookActed
from sessions.review.digest.digesting import catch_up
from sessions.review.digest.passages import Kind, facet, indexed, texts
from sessions.review.digest.words import Phrase, phrases
from sessions.review.search.index import newest_matching
from sessions.review.search.snippets import Piece, snippet

MAX_QUERY = 500
_BEYOND_ANY_ID = 2**62

Trimmed = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_QUERY)]


class Search(Schema):
    q: Trimmed = Field("", description="Words that must all appear. Nothing in it is syntax.")
    kind: Kind | None = None
    spec: Trimmed = Field("", description="A spec's name.")
    tool: Trimmed = Field("", description="A tool's name.")
    run: UUID | None = None
    days: int | None = Field(None, ge=1, le=3650, description="Only the last so many days.")
    cursor: int | None = Field(
        None, ge=1, le=_BEYOND_ANY_ID, description="The `next` of the page before."
    )
    limit: int = Field(20, ge=1, le=100)


@dataclass(frozen=True)
class Hit:
    event: Event
    kind: str
    snippet: list[Piece]


@dataclass(frozen=True)
class Hits:
    items: list[Hit]
    next: int | None
    complete: bool
    """False while the index is still taking in a backlog."""


def search_transcripts(*, search: Search, viewer: Actor) -> Hits:
    """Searches the visible transcripts, newest first, since a ranking would read every match."""
    complete, sought = catch_up(), phrases(search.q)
    first = _first_within(search.days) if search.days else 0
    # Deleted specs may have had the name too.
    named = Spec.objects.filter(name=search.spec) if search.spec else Spec.objects.all()
    only_some = search.spec or Spec.objects.hidden_from(viewer)
    specs = list(named.visible_to(viewer).only("id")) if only_some else []
    if not sought or first is None or (only_some and not specs):
        return Hits([], None, complete)
    filters = search.model_dump(include={"kind", "tool", "run"})
    ids = newest_matching(
        sought + [(facet(name, value),) for name, value in filters.items() if value],
        one_of=[facet("spec", spec.pk) for spec in specs],
        among=range(first, search.cursor or _BEYOND_ANY_ID),
        limit=search.limit + 1,
    )
    rows = Passage.objects.filter(id__in=ids[: search.limit]).select_related("event__run__spec")
    items = [
        Hit(row.event, row.kind, snippet(text, sought))
        for row in rows.defer("words", "facets").order_by("-id")
        for kind, text in texts(row.event).items()
        if kind == row.kind
    ]
    return Hits(items, ids[search.limit - 1] if len(ids) > search.limit else None, complete)


def _first_within(days: int) -> int | None:
    recent = Passage.objects.filter(ts__gte=timezone.now() - timedelta(days=days))
    return recent.order_by("ts", "id").values_list("id", flat=True).first()


def find_in_run(*, run: Run, text: str) -> list[tuple[int, str]]:
    """The `seq` and `tool_use_id` of each hit, one for a call. Parts of words match too."""
    catch_up()
    if not (sought := phrases(text[:MAX_QUERY])):
        return []
    rows = Passage.objects.filter(event__run=run)
    for phrase in sought:
        rows = rows.filter(words__contains=" ".join(phrase))
    found = [*rows.values_list("event__seq", "event__tool_use_id"), *_naming_hook(run, sought)]
    hits: dict[int | str, tuple[int, str]] = {}
    for seq, call in sorted(found):
        hits.setdefault(call or seq, (seq, call))
    return list(hits.values())


def _naming_hook(run: Run, sought: list[Phrase]) -> Iterator[tuple[int, str]]:
    """The events that the page shows with the name of a hook that matches."""

    @cache
    def matches(name: object) -> bool:
        return all(" ".join(phrase) in indexed(str(name)) for phrase in sought)

    rows = run.events.filter(type__in=(Decided.type, HookActed.type, ApprovalAsked.type))
    keys = (f"data__{key}" for key in ("what", "hook", "rewritten_by", "observed", "asks"))
    for seq, call, what, hook, rewriters, *others in rows.values_list("seq", "tool_use_id", *keys):
        names = [
            hook,
            *(rewriters or []),
            *(each["hook"] for some in others for each in some or []),
        ]
        if what != "audit" and any(map(matches, set(names) - {None, "subagent_foreground"})):
            yield seq, call
