"""The part of the push form that asks for a pull request."""

from typing import TYPE_CHECKING, Any

from django.http import HttpRequest

from sessions.models.choices import PushState
from sessions.workspaces.pushes.services import list_pushes, why_no_pull_request

if TYPE_CHECKING:
    from sessions.models import Run


def typed_pull_request(request: HttpRequest) -> dict[str, Any] | None:
    return _typed(request) if request.POST.get("pull_request") else None


def _typed(request: HttpRequest) -> dict[str, Any]:
    return {"title": request.POST.get("title", ""), "draft": bool(request.POST.get("draft"))}


def pull_request_context(request: HttpRequest, run: "Run") -> dict[str, Any]:
    last, earlier = list_pushes(run=run).first(), run.pull_request
    # Whoever pushed without one is not given one by the next push.
    form: dict[str, Any] = {"wanted": not last or last.pull_request is not None or bool(earlier)}
    if request.method == "POST":
        form = {"wanted": bool(request.POST.get("pull_request")), **_typed(request)}
    elif last and (last.state == PushState.FAILED or (earlier and not earlier.number)):
        form |= last.pull_request or {}
    return {"pull_request_form": {**form, "why_not": why_no_pull_request(run=run)}}
