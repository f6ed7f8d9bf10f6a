"""The Runs and Denials pages. Both page by position, so a page costs the same however deep."""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from pydantic import AwareDatetime, Field

from dashboard.ui.address import Address
from hooks_registry.builtins import BUILT_INS
from hooks_registry.facts.tools import TOOLS
from hooks_registry.models import Hook
from sessions.base.days import Days
from sessions.models import LIVE_STATES, Decision, DenialGroup, Run, State
from sessions.review.denials.denied_calls import DenialFilter, find_denials
from sessions.runs.approvals.answering import pending_approvals

PAGE_SIZE = 30


class RunsQuery(Days):
    state: State | None = None
    spec: str = ""
    scripted: bool | None = None
    before: AwareDatetime | None = Field(
        None, gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC)
    )

    def runs(self) -> QuerySet[Run]:
        named = {"state": self.state, "spec__name": self.spec, "queued_at__lt": self.before}
        wanted = {name: value for name, value in named.items() if value}
        runs = Run.objects.filter(**wanted, **self.moments("created_at"))
        return runs if self.scripted is None else runs.filter(scripted=self.scripted)


class DenialsQuery(DenialFilter):
    run: UUID | None = None
    before: int | None = Field(None, ge=1, lt=2**63)


def _offer_scripted(address: Address[Any]) -> None:
    address.offer("scripted", {"false": "Not scripted", "true": "Scripted"}, "Scripted or not")


@require_safe
def runs(request: HttpRequest) -> HttpResponse:
    address = Address(request, RunsQuery)
    address.offer("state", {state: state for state in State.values})
    address.offer_specs()
    _offer_scripted(address)
    rows = address.query.runs() if address.query else Run.objects.none()
    rows = rows.select_related("spec", "author").order_by("-queued_at")
    is_first_page = "before" not in address.typed
    live = list(rows.filter(state__in=LIVE_STATES)) if is_first_page else []
    # A run that ends between the two queries is listed once.
    ended = list(
        rows.exclude(state__in=LIVE_STATES).exclude(id__in=[run.id for run in live])[
            : PAGE_SIZE + 1
        ]
    )
    sections = {
        "Needs you": [run for run in live if run.state == State.WAITING],
        "Live": [run for run in live if run.state != State.WAITING],
        "Recent" if is_first_page else "Older": ended[:PAGE_SIZE],
    }
    context = {
        "address": address,
        "sections": {title: listed for title, listed in sections.items() if listed},
        "questions": list(pending_approvals().filter(run__in=sections["Needs you"])),
        "is_live": bool(live),
        "is_first_run": not (live or ended or Run.objects.exists()),
        "older": ended[PAGE_SIZE - 1].queued_at.isoformat() if len(ended) > PAGE_SIZE else None,
    }
    return render(request, "runs/runs.html", context, status=address.status)


@require_safe
def denials(request: HttpRequest) -> HttpResponse:
    address = Address(request, DenialsQuery)
    hooks = Hook.objects.active().values_list("name", flat=True)
    address.offer("hook", [*hooks, *(built_in.name for built_in in BUILT_INS)])
    denied = DenialGroup.objects.values_list("tool_name", flat=True).distinct()
    address.offer("tool", {*TOOLS, "Agent", *denied})
    address.offer_specs()
    _offer_scripted(address)
    found: list[Decision] = []
    if query := address.query:
        rows = find_denials(query=query, run_id=query.run).select_related("run__spec")
        rows = rows.filter(id__lt=query.before) if query.before else rows
        found = list(rows.defer("steps", "disk", "first_input").order_by("-id")[: PAGE_SIZE + 1])
    context = {
        "address": address,
        "denials": found[:PAGE_SIZE],
        "older": found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None,
    }
    return render(request, "runs/denials.html", context, status=address.status)
