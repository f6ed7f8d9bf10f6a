"""The Denials pages: single denials, groups of them, reviewing a group and enforcing a hook."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from pydantic import Field

from dashboard.ui.editing import based_on, revision_context
from dashboard.ui.signed_in import SignedInRequest
from dashboard.ui.url_filters import UrlFilters, page_before
from hooks_registry.builtins import BUILT_INS
from hooks_registry.errors import HookboardError, Invalid
from hooks_registry.facts.tools import TOOLS
from hooks_registry.registry.schema import Name, Schema
from sessions.configuration.baseline import observers
from sessions.configuration.hooks import list_hooks
from sessions.configuration.specs import enforce_hook, list_specs
from sessions.models.choices import MAIN_AGENT
from sessions.models.revisions import Outdated
from sessions.review.denials import services
from sessions.review.denials.next_actions import follow
from sessions.review.denials.services import DenialFilter, find_denials

PAGE_SIZE = 30

_NARROWING = tuple(services.Narrowing.model_fields)
_OF_THE_LIST = ("hook", "tool", "review", "sort")
"""Filters that a group's page only carries, for the way back."""


class GroupsQuery(services.GroupFilter):
    page: int = Field(1, ge=1, le=100_000)


class GroupQuery(services.GroupFilter):
    before: int | None = Field(None, ge=1, lt=2**63)


class DenialsQuery(DenialFilter):
    run: UUID | None = None
    before: int | None = Field(None, ge=1, lt=2**63)


class Enforcement(Schema):
    spec: Name
    hook: Name


def _offer_narrowing(filters: UrlFilters[Any]) -> None:
    specs = dict(list_specs(viewer=filters.viewer).values_list("name", "body__subagents"))
    subagents = sorted({name for names in specs.values() for name in names or ()})
    filters.offer("spec", list(specs))
    filters.offer("agent", {MAIN_AGENT: "Main agent"} | {name: name for name in subagents})


@require_safe
def denials(request: SignedInRequest) -> HttpResponse:
    filters = UrlFilters(request, DenialsQuery)
    hooks = list_hooks().values_list("name", flat=True)
    filters.offer("hook", [*hooks, *(built_in.name for built_in in BUILT_INS)])
    denied = (
        services.list_groups(viewer=request.user).values_list("tool_name", flat=True).distinct()
    )
    filters.offer("tool", {*TOOLS, "Agent", *denied})
    filters.offer_specs()
    filters.offer_scripted()
    context: dict[str, Any] = {"filters": filters, "denials": []}
    if query := filters.query:
        rows = find_denials(query=query, run_id=query.run, viewer=request.user).select_related(
            "run__spec"
        )
        rows = rows.defer("steps", "disk", "first_input").order_by("-id")
        context["denials"], context["older"] = page_before(rows, query.before, PAGE_SIZE)
    return render(request, "denials/denials.html", context, status=filters.status)


@require_safe
def groups(request: SignedInRequest, observed: bool) -> HttpResponse:
    filters = UrlFilters(request, GroupsQuery, observed=observed)
    every = services.list_groups(viewer=request.user).filter(observed=observed)
    seen = list(every.values_list("hook", "tool_name").distinct())
    filters.offer("hook", {hook for hook, _ in seen})
    filters.offer("tool", {tool for _, tool in seen})
    _offer_narrowing(filters)
    filters.offer("review", {"unreviewed": "Unreviewed", **dict(services.ReviewVerdict.choices)})
    filters.offer("sort", {"count": "Most first"}, "Latest first")
    context: dict[str, Any] = {"filters": filters, "observed": observed, "any_seen": bool(seen)}
    if query := filters.query:
        start = (query.page - 1) * PAGE_SIZE
        found = list(
            services.find_groups(query=query, viewer=request.user)[start : start + PAGE_SIZE + 1]
        )
        shown = services.load_groups(found=found[:PAGE_SIZE], within=query, viewer=request.user)
        trends = services.trends(groups=shown, within=query, viewer=request.user)
        context |= {
            "rows": [(group, trends[group.pk]) for group in shown],
            "days": services.trend_days(query),
            "previous": query.page - 1,
            "following": query.page + 1 if len(found) > PAGE_SIZE else None,
            "export": filters.link(observed="true") if observed else filters.link(),
        }
    if observed:
        context["observing"] = observers(viewer=request.user)
    return render(request, "denials/groups.html", context, status=filters.status)


def _group_page(request: SignedInRequest, group_id: int, **refused: Any) -> HttpResponse:
    filters = UrlFilters(request, GroupQuery)
    query = filters.query or GroupQuery.parse({})
    shown = services.get_group(group_id=group_id, within=query, viewer=request.user)
    _offer_narrowing(filters)
    rows = services.denials_of(group=shown, within=query, viewer=request.user)
    found, older = page_before(rows, query.before, PAGE_SIZE)
    follow(found)
    context = {
        "filters": filters,
        "group": shown,
        "denials": found,
        "older": older,
        "trend": services.trends(groups=[shown], within=query, viewer=request.user)[shown.pk],
        "days": services.trend_days(query),
        "export": filters.link(_NARROWING, group=shown.pk),
        "hidden_filters": [(n, filters.chosen[n]) for n in _OF_THE_LIST if n in filters.chosen],
        "is_stored_hook": list_hooks().filter(name=shown.hook).exists(),
        "observing": [
            use for use in observers(viewer=request.user) if shown.observed and use[0] == shown.hook
        ],
        "note": shown.note,
        **revision_context(request, shown.revision, outdated=refused.get("outdated", False)),
    }
    status = 422 if refused else filters.status
    return render(request, "denials/group.html", context | refused, status=status)


@require_safe
def group(request: SignedInRequest, group_id: int) -> HttpResponse:
    return _group_page(request, group_id)


@require_POST
def review(request: SignedInRequest, group_id: int) -> HttpResponse:
    typed = {name: request.POST.get(name, "") for name in ("review", "note")}
    try:
        if typed["review"] == "reopen":
            services.reopen_group(
                group_id=group_id, based_on=based_on(request), author=request.user
            )
        else:
            given = services.Review.parse(typed | {"revision": based_on(request)})
            services.review_group(group_id=group_id, review=given, author=request.user)
    except (Invalid, Outdated) as error:
        refused = {"refusal": str(error), "outdated": isinstance(error, Outdated)}
        return _group_page(request, group_id, note=typed["note"], **refused)
    return redirect(
        reverse("denial_group", args=[group_id]) + UrlFilters(request, GroupQuery).link()
    )


@require_POST
def enforce(request: SignedInRequest) -> HttpResponse:
    try:
        wanted = Enforcement.parse({name: request.POST.get(name) for name in ("spec", "hook")})
        enforce_hook(spec=wanted.spec, hook=wanted.hook, author=request.user)
    except HookboardError as error:
        messages.error(request, f"Nothing was enforced. {error}")
    else:
        done = f"{wanted.hook} is enforced in {wanted.spec}, for runs launched from now on."
        messages.success(request, done)
    return redirect("observed_groups")
