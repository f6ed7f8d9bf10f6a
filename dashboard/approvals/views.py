"""The Approvals inbox, and answering a card wherever it is shown."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from dashboard.approvals.form import read_answer
from dashboard.ui.replies import background_form
from dashboard.ui.signed_in import SignedInRequest
from sessions.models import Approval, Run
from sessions.runs.approvals.answering import answer_approval, get_approval, pending_approvals


class InboxFilter(forms.Form):
    run = forms.ModelChoiceField(Run.objects.all(), required=False)


@require_safe
@never_cache
def inbox(request: HttpRequest) -> HttpResponse:
    filters = InboxFilter(request.GET)
    run = filters.cleaned_data["run"] if filters.is_valid() else None
    found = pending_approvals().select_related("run__spec").filter(**({"run": run} if run else {}))
    context = {"approvals": found, "only": run, "no_such_run": bool(filters.errors)}
    return render(request, "approvals/inbox.html", context, status=400 if filters.errors else 200)


@require_safe
@never_cache
def card(request: HttpRequest, approval_id: UUID) -> HttpResponse:
    approval = get_object_or_404(Approval, id=approval_id)
    context = {"approval": approval, "in_inbox": "inbox" in request.GET}
    return render(request, "approvals/card.html", context)


@background_form
def answer(request: SignedInRequest, approval_id: UUID) -> None:
    given = read_answer(get_approval(approval_id=approval_id), dict(request.POST.lists()))
    answer_approval(approval_id=approval_id, answer=given, author=request.user)
