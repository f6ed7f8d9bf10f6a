"""The Approvals inbox and history, and answering a card wherever it is shown."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from pydantic import Field

from dashboard.approvals.form import read_answer
from dashboard.ui.background_forms import background_form
from dashboard.ui.signed_in import SignedInRequest
from dashboard.ui.url_filters import UrlFilters, page_before
from sessions.runs.approvals.answering import answer_approval, get_approval
from sessions.runs.approvals.history import EntryKind, HistoryFilter, find_history, usernames
from sessions.runs.approvals.inbox import inbox_of
from sessions.runs.queries import find_run

PAGE_SIZE = 50


class HistoryQuery(HistoryFilter):
    before: int | None = Field(None, ge=1, lt=2**63)


@require_safe
@never_cache
def inbox(request: SignedInRequest) -> HttpResponse:
    typed = request.GET.get("run", "")
    run = find_run(run_id=typed, viewer=request.user)
    found = inbox_of(viewer=request.user, run_id=run.id if run else None)
    unknown = bool(typed) and run is None
    context = {
        "approvals": [one.approval for one in found],
        "for_others": not all(one.mine for one in found),
        "only": run,
        "no_such_run": unknown,
    }
    return render(request, "approvals/inbox.html", context, status=400 if unknown else 200)


@require_safe
@never_cache
def card(request: SignedInRequest, approval_id: UUID) -> HttpResponse:
    approval = get_approval(approval_id=approval_id, viewer=request.user)
    context = {"approval": approval, "in_inbox": "inbox" in request.GET}
    return render(request, "approvals/card.html", context)


@background_form
def answer(request: SignedInRequest, approval_id: UUID) -> None:
    given = read_answer(
        get_approval(approval_id=approval_id, viewer=request.user), dict(request.POST.lists())
    )
    by_token = hasattr(request, "api_token")
    answer_approval(approval_id=approval_id, answer=given, author=request.user, by_token=by_token)


@require_safe
def history(request: SignedInRequest) -> HttpResponse:
    filters = UrlFilters(request, HistoryQuery)
    answers = {"approved": "", "edited": "Edited and approved"} | dict(EntryKind.choices)
    filters.offer("person", usernames())
    filters.offer("answer", answers)
    filters.offer_specs()
    context: dict[str, Any] = {"filters": filters, "entries": []}
    if query := filters.query:
        rows = find_history(query=query, viewer=request.user)
        context["entries"], context["older"] = page_before(rows, query.before, PAGE_SIZE)
    return render(request, "approvals/history.html", context, status=filters.status)
