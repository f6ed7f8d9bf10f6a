"""The Runs and Denials pages. Both page by position, so a page costs the same however deep."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.pages.runs.filters import DenialFilters, RunFilters
from sessions.models import LIVE_STATES, Decision, Run, State
from sessions.services.approvals import pending_approvals

PAGE_SIZE = 30


@require_safe
def runs(request: HttpRequest) -> HttpResponse:
    filters = RunFilters(request.GET)
    rows = filters.apply(Run.objects.select_related("spec", "author")).order_by("-created_at")
    is_first_page = not request.GET.get("before")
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
        "filters": filters,
        "sections": {title: listed for title, listed in sections.items() if listed},
        "questions": list(pending_approvals().filter(run__in=sections["Needs you"])),
        "is_live": bool(live),
        "is_first_run": not (live or ended or Run.objects.exists()),
        "older": ended[PAGE_SIZE - 1].created_at.isoformat() if len(ended) > PAGE_SIZE else None,
    }
    return render(request, "runs/runs.html", context, status=400 if filters.errors else 200)


@require_safe
def denials(request: HttpRequest) -> HttpResponse:
    filters = DenialFilters(request.GET)
    rows = filters.apply(Decision.objects.denials()).select_related("run__spec")
    found = list(rows.defer("steps", "disk", "first_input").order_by("-id")[: PAGE_SIZE + 1])
    context = {
        "filters": filters,
        "denials": found[:PAGE_SIZE],
        "older": found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None,
    }
    return render(request, "runs/denials.html", context, status=400 if filters.errors else 200)
