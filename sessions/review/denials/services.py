"""Finding groups of denials, and reviewing them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import Count, F, OuterRef, QuerySet, Subquery, Sum
from django.utils import timezone
from pydantic import Field

from hooks_registry.errors import NotFound
from hooks_registry.models import Actor
from hooks_registry.registry.schema import Schema, Text
from sessions.base.days import Days, quarter_of
from sessions.configuration.secrets import current_masker
from sessions.models import Decision, DenialGroup, DenialTally, GroupedDenial, Spec
from sessions.models.revisions import Outdated
from sessions.review.denials.grouping import REASON_LENGTH, TOTALS
from sessions.review.denials.next_actions import follow

TREND_DAYS = 14
ReviewVerdict = DenialGroup.Review


class Narrowing(Days):
    """Filters that select only some of a group's denials."""

    spec: str = Field("", description="A spec's name.")
    agent: str = Field("", description="A subagent's type, or `main`.")

    def tallies(self, prefix: str = "") -> dict[str, Any]:
        wanted = {
            "spec__in": Spec.objects.filter(name=self.spec) if self.spec else None,
            "agent": self.agent or None,
            **{lookup: quarter_of(at) for lookup, at in self.moments("quarter").items()},
        }
        return {prefix + name: value for name, value in wanted.items() if value is not None}


class GroupFilter(Narrowing):
    hook: str = Field("", description="A hook's or built-in's name.")
    tool: str = Field("", description="A tool's name.")
    review: Literal["", "unreviewed", "right", "false_alarm"] = ""
    observed: bool = Field(False, description="What observing hooks would have denied, instead.")
    sort: Literal["latest", "count"] = Field("latest", description="Unreviewed groups come first.")

    def groups(self, prefix: str = "") -> dict[str, Any]:
        named = {"hook": self.hook, "tool_name": self.tool}
        wanted: dict[str, Any] = {name: value for name, value in named.items() if value}
        if self.review:
            wanted["review"] = "" if self.review == "unreviewed" else self.review
        # SQLite uses no index for a bare boolean column.
        wanted["observed__in"] = [self.observed]
        return {prefix + name: value for name, value in wanted.items()}

    @property
    def sorted_by(self) -> str:
        return "count" if self.sort == "count" else "last_at"

    @property
    def order(self) -> list[str]:
        return ["reviewed", f"-total_{self.sorted_by}", "-id"]


class Review(Schema):
    review: Literal["right", "false_alarm"]
    note: Text = ""
    revision: int | None = Field(None, description="Refuse if it is no longer the group's.")


def list_groups(*, viewer: Actor) -> QuerySet[DenialGroup]:
    return DenialGroup.objects.visible_to(viewer)


def _with_totals(
    within: Narrowing, viewer: Actor, names: Iterable[str] = TOTALS
) -> QuerySet[DenialGroup]:
    """The groups with `total_count` and its like, of the visible denials that `within` leaves."""
    groups, lookups = DenialGroup.objects.all(), within.tallies("tallies__")
    if Spec.objects.hidden_from(viewer):
        seen = Spec.objects.filter(name=within.spec) if within.spec else Spec.objects.all()
        lookups["tallies__spec__in"] = seen.visible_to(viewer)
    if lookups:
        sums = {f"total_{name}": TOTALS[name](f"tallies__{name}") for name in names}
        return groups.filter(**lookups).annotate(**sums)
    return groups.annotate(**{f"total_{name}": F(name) for name in names})


def _of_visible_denials(groups: list[DenialGroup], viewer: Actor) -> list[DenialGroup]:
    """Takes the reason, and the count since the review, from the denials that the person sees."""
    if not Spec.objects.hidden_from(viewer):
        return groups
    own = GroupedDenial.objects.visible_to(viewer).filter(group=OuterRef("pk"))
    since = own.filter(
        tally__last_at__gt=OuterRef("reviewed_at"), decision__ts__gt=OuterRef("reviewed_at")
    )
    rows = DenialGroup.objects.filter(id__in=[group.pk for group in groups])
    reasons = dict(rows.values_list("id", Subquery(own.order_by("-id").values("reason")[:1])))
    counted = Subquery(since.values("group").annotate(n=Count("id")).values("n"))
    newer = dict(rows.exclude(review="").values_list("id", counted))
    for group in groups:
        group.reason = (reasons.get(group.pk) or "")[:REASON_LENGTH]
        group.count_at_review = group.count - (newer.get(group.pk) or 0)
    return groups


def find_groups(*, query: GroupFilter, viewer: Actor) -> QuerySet[DenialGroup]:
    """The matching groups, with only the columns that sort them. Pass a page to `load_groups`."""
    groups = _with_totals(query, viewer, [query.sorted_by]).filter(**query.groups())
    return groups.only("reviewed").order_by(*query.order)


def load_groups(
    *, found: Iterable[DenialGroup], within: Narrowing, viewer: Actor
) -> list[DenialGroup]:
    ids = [group.pk for group in found]
    groups = _with_totals(within, viewer).select_related("reviewed_by").in_bulk(ids)
    return _of_visible_denials([groups[key] for key in ids if key in groups], viewer)


def get_group(*, group_id: int, viewer: Actor, within: Narrowing | None = None) -> DenialGroup:
    """A group with the totals of the denials that `within` selects, which may be zero."""
    groups = list_groups(viewer=viewer).filter(id=group_id).select_related("reviewed_by")
    if (group := groups.first()) is None:
        raise NotFound(f"There is no group of denials {group_id}.")
    for loaded in load_groups(found=[group], within=within or Narrowing(), viewer=viewer):
        return loaded
    for name, add in TOTALS.items():
        setattr(group, f"total_{name}", 0 if add is Sum else None)
    return _of_visible_denials([group], viewer)[0]


def trend_days(within: Narrowing) -> list[date]:
    last = min(within.until or date.max, within.today())
    last = max(last, date.min + timedelta(TREND_DAYS))
    return [last - timedelta(back) for back in reversed(range(TREND_DAYS))]


def trends(
    *, groups: Sequence[DenialGroup], within: Narrowing, viewer: Actor
) -> dict[int, list[int]]:
    """By group id, a count for each of `trend_days`."""
    days = trend_days(within)
    span, place = within.quarters(days[0], days[-1]), within.placing(days)
    rows = DenialTally.objects.visible_to(viewer).filter(
        group__in=groups, quarter__range=span, **within.tallies()
    )
    counts = {group.pk: [0] * len(days) for group in groups}
    for group_id, quarter, count in rows.values_list("group", "quarter", "count"):
        counts[group_id][place(quarter)] += count
    return counts


def _denials(viewer: Actor) -> QuerySet[GroupedDenial]:
    related = ("group__reviewed_by", "decision__run__spec", "decision__run__author", "next_call")
    unused = [f"{call}__{part}" for call in ("decision", "next_call") for part in ("steps", "disk")]
    seen = GroupedDenial.objects.visible_to(viewer)
    return seen.select_related(*related).defer(*unused, "decision__run__spec__body")


def denials_of(*, group: DenialGroup, within: Narrowing, viewer: Actor) -> QuerySet[GroupedDenial]:
    """A group's denials. Pass a page of them to `follow` for the sequels of live runs."""
    return _denials(viewer).filter(group=group, **within.tallies("tally__")).order_by("-id")


def every_denial(
    *,
    query: GroupFilter,
    viewer: Actor,
    group_id: int | None = None,
    run_id: UUID | None = None,
    scripted: bool | None = None,
) -> Iterator[GroupedDenial]:
    """The denials, newest first. They come in batches, so a slow client holds no cursor open."""
    groups = {"group": group_id} if group_id else query.groups("group__")
    named = {"decision__run": run_id, "decision__run__scripted": scripted}
    runs = {name: value for name, value in named.items() if value is not None}
    wanted = GroupedDenial.objects.filter(**groups, **runs, **query.tallies("tally__"))
    ids = list(wanted.order_by("-id").values_list("id", flat=True))
    for start in range(0, len(ids), 200):
        batch = list(_denials(viewer).filter(id__in=ids[start : start + 200]).order_by("-id"))
        follow(batch)
        yield from batch


@transaction.atomic
def review_group(*, group_id: int, review: Review, author: Actor) -> DenialGroup:
    _held(group_id, review.revision, author).update(
        review=review.review,
        note=current_masker().text(review.note.strip()),
        reviewed_by=author,
        reviewed_at=timezone.now(),
        count_at_review=F("count"),
    )
    return get_group(group_id=group_id, viewer=author)


@transaction.atomic
def reopen_group(*, group_id: int, author: Actor, based_on: int | None = None) -> None:
    """Reopens a reviewed group. Its note stays, for the next review to start from."""
    _held(group_id, based_on, author).update(review="", reviewed_by=None, reviewed_at=None)


def _held(group_id: int, based_on: int | None, author: Actor) -> QuerySet[DenialGroup]:
    """The group's row, locked, unless its review is no longer the one that the author saw."""
    row = list_groups(viewer=author).filter(id=group_id)
    group = row.select_for_update().first() or get_group(group_id=group_id, viewer=author)
    if based_on in (None, group.revision):
        return row
    if not group.review:
        raise Outdated("This group was reopened while you were reviewing it.")
    verdict = "right" if group.review == DenialGroup.Review.RIGHT else "a false alarm"
    raise Outdated(f"{group.reviewed_by} marked this group {verdict} while you were reviewing it.")


class DenialFilter(Days):
    hook: str = Field("", description="The deciding hook's or built-in's name.")
    tool: str = Field("", description="A tool's name.")
    spec: str = Field("", description="A spec's name.")
    scripted: bool | None = Field(None, description="Whether its run was scripted.")


def find_denials(
    *, query: DenialFilter, viewer: Actor, run_id: UUID | None = None
) -> QuerySet[Decision]:
    named = {"hook": query.hook, "run__spec__name": query.spec, "run": run_id}
    wanted = {name: value for name, value in named.items() if value}
    denials = Decision.objects.visible_to(viewer).denials().filter(**wanted, **query.moments("ts"))
    if query.scripted is not None:
        denials = denials.filter(run__scripted=query.scripted)
    return denials.of_tool(query.tool) if query.tool else denials
