"""A run's Changes and Files tabs, and the form that pushes a branch."""

from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from dashboard.changes.file_display import diff_of, is_markdown, preview_of
from dashboard.changes.pull_request_form import pull_request_context, typed_pull_request
from dashboard.ui.editing import form_page
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Conflict, Forbidden, Invalid
from sessions.models.choices import PushState
from sessions.runs.queries import get_run
from sessions.workspaces.changes.services import (
    changed_files,
    get_changes,
    get_file,
    is_outdated,
    made_files,
)
from sessions.workspaces.pushes.history import branch_to_continue, last_push, without_trailer
from sessions.workspaces.pushes.services import (
    DEFAULT_EMAIL,
    PushRequest,
    list_pushes,
    request_push,
    suggest_push,
    why_not_pushable,
)
from sessions.workspaces.pushes.verifying import why_unverified

if TYPE_CHECKING:
    from sessions.models import Push, Run

PAGE_FILES = 200
_FIRST_DIFFS = 8
_FOLDED_LINES = 400


def _frame(run: "Run") -> dict[str, Any]:
    found = get_changes(run=run)
    return {"run": run, "changes": found, "outdated": found and is_outdated(run=run, changes=found)}


def _changes_context(request: SignedInRequest, run: "Run") -> dict[str, Any]:
    files = changed_files(run=run)
    page = Paginator(files.filter(ignored=False), PAGE_FILES).get_page(request.GET.get("page"))
    shown = []
    for place, file in enumerate(page):
        folded = file.status == "deleted" or file.additions + file.deletions > _FOLDED_LINES
        diff = diff_of(file) if place < _FIRST_DIFFS and not folded else None
        shown.append({"file": file, "folded": folded, "diff": diff})
    return {
        **_frame(run),
        **_push_context(request, run),
        **pull_request_context(request, run),
        "page": page,
        "shown": shown,
        "ignored": files.filter(ignored=True),
    }


@form_page
@never_cache
def changes(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run, status = get_run(run_id=run_id, viewer=request.user), 200
    refusal: dict[str, Any] = {}
    if request.method == "POST":
        try:
            typed = {**_typed(request), "pull_request": typed_pull_request(request)}
            request_push(run=run, request=PushRequest.parse(typed), author=request.user)
            return redirect("run_changes", run.id)
        except Invalid as error:
            problems = {str(at[0]) if at else "": what for at, what in error.problems.items()}
            refused = problems.get("") or problems.get("digest") or "See the marked fields."
            refusal, status = {"problems": problems, "refused": refused}, 422
        except (Conflict, Forbidden) as error:
            refusal, status = {"refused": str(error)}, 409 if isinstance(error, Conflict) else 403
    context = _changes_context(request, run) | refusal
    return render(request, "changes/changes.html", context, status=status)


@require_safe
@never_cache
def await_push(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    """Polled by htmx during a push. It refreshes the page as the push waits, goes on or ends."""
    latest = list_pushes(run=get_run(run_id=run_id, viewer=request.user)).first()
    waiting = "waiting" in request.GET
    as_shown = latest and latest.is_live and (latest.state == PushState.WAITING) == waiting
    return HttpResponse(status=204) if as_shown else HttpResponseClientRefresh()


@require_safe
def diff(request: SignedInRequest, run_id: UUID, file_id: int) -> HttpResponse:
    """Finds the file by primary key, so that a page never mixes the diffs of two attempts."""
    run = get_run(run_id=run_id, viewer=request.user)
    if not (file := changed_files(run=run).filter(pk=file_id).first()):
        return HttpResponseClientRefresh()
    return render(request, "changes/diff.html", {"run": run, "file": file, "diff": diff_of(file)})


@require_safe
@never_cache
def files(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run = get_run(run_id=run_id, viewer=request.user)
    page = Paginator(made_files(run=run), PAGE_FILES).get_page(request.GET.get("page"))
    context: dict[str, Any] = {**_frame(run), "page": page}
    if path := request.GET.get("path"):
        file = get_file(run=run, path=path)
        earlier = made_files(run=run).filter(number__lt=file.number).count()
        context["page"] = page.paginator.get_page(earlier // PAGE_FILES + 1)
    elif page.paginator.count:
        # A report is what people most often come for.
        file = next(filter(is_markdown, page), page[0])
    else:
        return render(request, "changes/files.html", context)
    source = "source" in request.GET
    context |= {"file": file, "markdown": is_markdown(file), "source": source}
    return render(request, "changes/files.html", context | preview_of(file, source=source))


@require_safe
@never_cache
def await_ending(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    return (
        HttpResponse(status=204)
        if get_run(run_id=run_id, viewer=request.user).is_live
        else HttpResponseClientRefresh()
    )


def _typed(request: HttpRequest) -> dict[str, str]:
    fields = PushRequest.model_fields
    return {name: request.POST.get(name, "").replace("\r\n", "\n") for name in fields}


def _typed_author(push: "Push") -> dict[str, str]:
    """The name and email that a person typed for lack of any in their account."""
    person, typed = push.author, {}
    if not person.full_name and push.author_name != str(person):
        typed["author_name"] = push.author_name
    if not person.email and push.author_email != DEFAULT_EMAIL:
        typed["author_email"] = push.author_email
    return typed


def _push_context(request: SignedInRequest, run: "Run") -> dict[str, Any]:
    made = list(list_pushes(run=run))
    typed = suggest_push(run=run)._asdict()
    if request.method == "POST":
        typed = _typed(request)
    elif made and made[0].state == PushState.FAILED:
        typed |= {"branch": made[0].branch, "override": made[0].override}
        typed["message"] = without_trailer(made[0].message, run)
        if made[0].author == request.user:
            typed |= _typed_author(made[0])
    # The transcript has every push. This page shows the latest, and where each branch stands.
    tips = {push.branch: push for push in reversed(made) if push.state == PushState.SUCCEEDED}
    return {
        "pushes": [push for push in made if push in (made[0], tips.get(push.branch))],
        "pushed": last_push(run=run),
        "continued_branch": branch_to_continue(run=run),
        "why_not_pushable": why_not_pushable(run=run),
        "why_unverified": why_unverified(run=run),
        "typed": typed,
        "default_email": DEFAULT_EMAIL,
    }
