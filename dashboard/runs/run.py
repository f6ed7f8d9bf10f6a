"""The run page, and the parts of it that load on demand."""

from uuid import UUID

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from dashboard.runs import entries
from dashboard.runs.live import denials_context, status_context, tasks_context
from sessions.models import Run
from sessions.record.downloads import has_audit_log


class Permalink(forms.Form):
    at = forms.IntegerField(min_value=1)


@require_safe
@never_cache
def page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = get_object_or_404(Run.objects.select_related("spec", "author"), id=run_id)
    link = Permalink(request.GET)
    at = link.cleaned_data["at"] if link.is_valid() else None
    last_event_at = run.events.filter(seq=run.last_seq).values_list("ts", flat=True).first()
    context = {
        "quiet_seconds": (timezone.now() - last_event_at).total_seconds() if last_event_at else 0,
        **status_context(run),
        **denials_context(run),
        **tasks_context(run),
        "entries": [] if run.transcript_removed else entries.opening(run, at),
        "has_audit_log": has_audit_log(run=run),
    }
    return render(request, "runs/run.html", context)


@require_safe
def gap(request: HttpRequest, run_id: UUID, after: int, last: int) -> HttpResponse:
    run = get_object_or_404(Run, id=run_id)
    if not after < last <= run.last_seq:
        raise Http404
    context = {"run": run, "entries": entries.filling(run, (after, last))}
    return render(request, "runs/transcript/entries.html", context)


@require_safe
def card_body(request: HttpRequest, run_id: UUID, seq: int) -> HttpResponse:
    run = get_object_or_404(Run, id=run_id)
    if seq > run.last_seq or not (card := entries.card_at(run, seq)):
        raise Http404
    return render(request, "runs/transcript/card_body.html", {"run": run, "card": card})
