"""The Runs page, the run page, and what a person does to a run from there."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from pydantic import AwareDatetime, Field

from dashboard.runs import entries
from dashboard.runs.live import denials_context, status_context, tasks_context
from dashboard.ui.background_forms import background_form
from dashboard.ui.editing import form_page
from dashboard.ui.signed_in import SignedInRequest
from dashboard.ui.url_filters import UrlFilters
from hooks_registry.errors import Conflict, NotFound
from sessions.base.days import Days
from sessions.configuration.secrets import masked_for_showing
from sessions.models.choices import LIVE_STATES, Driver, State
from sessions.record.downloads import has_audit_log
from sessions.runs import conversation
from sessions.runs.approvals.answering import pending_approvals, revoke_standing_approval
from sessions.runs.approvals.inbox import inbox_of
from sessions.runs.launching import cancel_run
from sessions.runs.queries import find_runs, get_run, list_authors, list_runs
from sessions.runs.transcript import last_event_time
from sessions.upkeep.run_deletion import delete_run, was_deleted, why_not_deletable

if TYPE_CHECKING:
    from hooks_registry.models import Actor
    from sessions.models import Run

PAGE_SIZE = 30


class RunsQuery(Days):
    state: State | None = None
    spec: str = ""
    author: str = ""
    driver: Driver | None = None
    scripted: bool | None = None
    before: AwareDatetime | None = Field(
        None, gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC)
    )

    def runs(self, viewer: "Actor") -> "QuerySet[Run]":
        states = [self.state] if self.state else []
        runs = find_runs(
            states=states,
            spec=self.spec,
            driver=self.driver,
            author=self.author,
            scripted=self.scripted,
            days=self,
            viewer=viewer,
        )
        return runs.filter(queued_at__lt=self.before) if self.before else runs


class Permalink(forms.Form):
    at = forms.IntegerField(min_value=1)


@require_safe
def index(request: SignedInRequest) -> HttpResponse:
    """Pages by position, so a page costs the same however deep it is."""
    filters = UrlFilters(request, RunsQuery)
    filters.offer("state", {state: state for state in State.values})
    filters.offer_specs()
    if len(authors := list_authors(viewer=request.user)) > 1 or "author" in filters.typed:
        filters.offer("author", authors)
    filters.offer("driver", dict(Driver.choices))
    filters.offer_scripted()
    rows = (
        filters.query.runs(request.user) if filters.query else list_runs(viewer=request.user).none()
    )
    rows = rows.select_related("pull_request").order_by("-queued_at")
    is_first_page = "before" not in filters.typed
    live = list(rows.filter(state__in=LIVE_STATES)) if is_first_page else []
    if is_first_page:  # An ended run needs a person too while its push waits for approval.
        live += rows.filter(id__in=pending_approvals(viewer=request.user).values("run")).exclude(
            id__in=[run.id for run in live]
        )
    # A run that ends between the two queries is listed once.
    ended = list(
        rows.exclude(state__in=LIVE_STATES).exclude(id__in=[run.id for run in live])[
            : PAGE_SIZE + 1
        ]
    )
    if cloned := [run for run in (*live, *ended) if run.repository]:
        urls = masked_for_showing([run.repository for run in cloned])
        for run, url in zip(cloned, urls, strict=True):
            run.repository = url
    asking = [run for run in live if run.state == State.WAITING or not run.is_live]
    inbox = inbox_of(viewer=request.user) if asking else []
    awaited = {one.approval.run_id for one in inbox if one.mine}
    for_others = {one.approval.run_id for one in inbox} - awaited
    sections = {
        "Needs you": [run for run in asking if run.id not in for_others],
        "Waiting for others": [run for run in asking if run.id in for_others],
        "Live": [run for run in live if run.state != State.WAITING and run.is_live],
        "Recent" if is_first_page else "Older": ended[:PAGE_SIZE],
    }
    context = {
        "filters": filters,
        "sections": {title: listed for title, listed in sections.items() if listed},
        "questions": [one.approval for one in inbox],
        "is_live": bool(live),
        "is_first_run": not (live or ended or list_runs(viewer=request.user).exists()),
        "older": ended[PAGE_SIZE - 1].queued_at.isoformat() if len(ended) > PAGE_SIZE else None,
    }
    return render(request, "runs/runs.html", context, status=filters.status)


@require_safe
@never_cache
def detail(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run = get_run(run_id=run_id, viewer=request.user)
    link = Permalink(request.GET)
    at = link.cleaned_data["at"] if link.is_valid() else None
    last_event_at = last_event_time(run=run)
    context = {
        "quiet_seconds": (timezone.now() - last_event_at).total_seconds() if last_event_at else 0,
        **status_context(run),
        **denials_context(run, request.user),
        **tasks_context(run),
        "entries": [] if run.transcript_removed else entries.opening(run, at),
        "has_audit_log": has_audit_log(run=run),
    }
    return render(request, "runs/run.html", context)


@require_safe
def gap(request: SignedInRequest, run_id: UUID, after: int, last: int) -> HttpResponse:
    run = get_run(run_id=run_id, viewer=request.user)
    if not after < last <= run.last_seq:
        raise Http404
    context = {"run": run, "entries": entries.filling(run, (after, last))}
    return render(request, "runs/transcript/entries.html", context)


@require_safe
def card_body(request: SignedInRequest, run_id: UUID, seq: int) -> HttpResponse:
    run = get_run(run_id=run_id, viewer=request.user)
    if seq > run.last_seq or not (card := entries.card_at(run, seq)):
        raise Http404
    return render(request, "runs/transcript/card_body.html", {"run": run, "card": card})


@form_page
def delete(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    if request.method == "POST":
        return _delete(request, run_id)
    run = get_run(run_id=run_id, viewer=request.user)
    if why := why_not_deletable(run=run):
        messages.error(request, why)
        return redirect("run", run_id)
    return render(request, "runs/delete.html", {"run": run})


def _delete(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    try:
        delete_run(run_id=run_id, author=request.user)
    except Conflict as error:
        messages.error(request, str(error))
        return redirect("run", run_id)
    except NotFound:
        if not was_deleted(run_id=run_id):  # A second click has the same outcome.
            raise
    messages.success(request, "Deleted the run.")
    return redirect("runs")


@background_form
def message(request: SignedInRequest, run_id: UUID) -> None:
    text, interrupt = request.POST.get("text", ""), "interrupt" in request.POST
    files = attachments_of(request)
    if interrupt and not text.strip() and not files:
        conversation.interrupt_run(run_id=run_id, author=request.user)
        return
    current = request.POST.get("hooks") == "current"
    new = conversation.NewMessage.parse(
        {"text": text, "interrupt": interrupt, "current_hooks": current, "attachments": files}
    )
    conversation.send_message(run_id=run_id, message=new, author=request.user)


@background_form
def withdraw(request: SignedInRequest, run_id: UUID, seq: int) -> None:
    conversation.withdraw_message(run_id=run_id, seq=seq, author=request.user)


@background_form
def mode(request: SignedInRequest, run_id: UUID) -> None:
    switch = conversation.ModeSwitch.parse({"mode": request.POST.get("mode")})
    conversation.switch_mode(run_id=run_id, switch=switch, author=request.user)


@background_form
def revoke(request: SignedInRequest, run_id: UUID, standing_id: int) -> None:
    run = get_run(run_id=run_id, viewer=request.user)
    revoke_standing_approval(run=run, standing_id=standing_id, author=request.user)


@background_form
def cancel(request: SignedInRequest, run_id: UUID) -> None:
    cancel_run(run_id=run_id, author=request.user)


def attachments_of(request: HttpRequest) -> list[dict[str, Any]]:
    """The files of a form, as a launch or a message takes them."""
    files = request.FILES.getlist("attachments")
    return [{"name": file.name, "content": file.read()} for file in files]
