"""The run page, and the parts of it that load on demand."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from dashboard.rendering import entries
from dashboard.rendering.live import denials_context, status_context, tasks_context
from hooks_registry.errors import Conflict
from sessions.models import Run
from sessions.services.downloads import has_audit_log
from sessions.services.runs import cancel_run


class Permalink(forms.Form):
    at = forms.IntegerField(min_value=1)


@require_safe
@never_cache
def page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = get_object_or_404(Run.objects.select_related("spec", "author"), id=run_id)
    link = Permalink(request.GET)
    at = link.cleaned_data["at"] if link.is_valid() else None
    context = {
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


@require_POST
def cancel(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = get_object_or_404(Run, id=run_id)
    try:
        cancel_run(run_id=run.id, author=request.user)
    except Conflict as error:
        messages.info(request, str(error))
    return redirect("run", run.id)
