"""The History tab of Approvals."""

from django.contrib.auth import get_user_model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from pydantic import Field

from dashboard.ui.address import Address
from sessions.models import HistoryEntry
from sessions.runs.approvals.history import HistoryFilter, find_history

PAGE_SIZE = 50


class HistoryQuery(HistoryFilter):
    before: int | None = Field(None, ge=1, lt=2**63)


@require_safe
def history(request: HttpRequest) -> HttpResponse:
    address = Address(request, HistoryQuery)
    answers = {"approved": "", "edited": "Edited and approved"} | dict(HistoryEntry.Answer.choices)
    address.offer("person", get_user_model().objects.values_list("username", flat=True))
    address.offer("answer", answers)
    address.offer_specs()
    found: list[HistoryEntry] = []
    if query := address.query:
        rows = find_history(query=query)
        found = list((rows.filter(id__lt=query.before) if query.before else rows)[: PAGE_SIZE + 1])
    context = {
        "address": address,
        "entries": found[:PAGE_SIZE],
        "older": found[PAGE_SIZE - 1].pk if len(found) > PAGE_SIZE else None,
    }
    return render(request, "approvals/history.html", context, status=address.status)
