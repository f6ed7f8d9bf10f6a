"""The Workers page."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from sessions.worker.status import list_queues, list_workers


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    ages = {
        "Workspaces": settings.KEEP_WORKSPACES,
        "Transcripts and files": settings.KEEP_TRANSCRIPTS,
        "Decisions": settings.KEEP_DECISIONS,
    }
    if settings.KEEP_TRANSCRIPTS:
        ages["Workspaces"] = min(filter(None, ages.values()))
    context = {"workers": list_workers(), "queues": list_queues(), "ages": ages}
    return render(request, "settings/workers.html", context)
