from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard.api.files import JSON_LINES, streamed
from hooks_registry.errors import HookboardError
from sessions.audit.exporting import export_lines
from sessions.audit.sealing import own_signer
from sessions.base.days import Days


@require_safe
def index(request: HttpRequest, problem: str = "") -> HttpResponse:
    context = {"public_key": own_signer().public_key, "typed": request.GET, "problem": problem}
    return render(request, "audit/index.html", context, status=400 if problem else 200)


@require_safe
def download(request: HttpRequest) -> HttpResponseBase:
    try:
        days = Days.parse({"since": request.GET.get("since", "").strip() or None})
        lines = export_lines(since=days.start_of(days.since) if days.since else None)
    except HookboardError as error:
        return index(request, str(error))
    return streamed(lines, f"audit-{timezone.localdate()}.jsonl", JSON_LINES)
