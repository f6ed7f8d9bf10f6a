"""A pull request's state, the Address review page, and sending comments to the agent."""

import json
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from dashboard.ui.background_forms import background_form
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import HookboardError, Invalid
from sessions.runs.queries import get_run, run_to_act_on
from sessions.workspaces.forges.polling import poll_soon
from sessions.workspaces.review_follow_up import ReviewToSend, list_review, send_review, sent_before


@require_safe
@never_cache
def status(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    """Polled by the run's pages. It never waits for the forge."""
    run = get_run(run_id=run_id, viewer=request.user)
    if run.pull_request:
        poll_soon(pull_request=run.pull_request)
    return render(request, "pull_requests/status.html", {"run": run})


@require_safe
@never_cache
def review(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run = run_to_act_on(run_id=run_id, author=request.user)
    context: dict[str, Any] = {"run": run}
    try:
        items = list_review(run=run)
    except HookboardError as error:
        context["problem"] = str(error)
    else:
        context["items"] = [
            {"item": item, "value": item.model_dump_json(), "sent": sent}
            for item, sent in zip(items, sent_before(run=run, items=items), strict=True)
        ]
    return render(request, "pull_requests/review.html", context)


@background_form
def send_comments(request: SignedInRequest, run_id: UUID) -> None:
    """Each `item` field is a `ReviewItem` as JSON, so that what was shown is what is sent."""
    try:
        items = [json.loads(item) for item in request.POST.getlist("item")]
    except (ValueError, RecursionError):
        raise Invalid.field("items", "A comment could not be read. Reload the page.") from None
    chosen = ReviewToSend.parse({"items": items, "note": request.POST.get("note", "")})
    send_review(run=get_run(run_id=run_id, viewer=request.user), review=chosen, author=request.user)
