"""After a push: what has changed since, and the follow-up that resolves a conflict."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from dashboard.changes.file_display import diff_of
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import HookboardError
from sessions.runs.queries import get_run
from sessions.workspaces.changes.services import get_changes, is_outdated
from sessions.workspaces.pushes.history import last_push
from sessions.workspaces.pushes.resolving import request_resolution
from sessions.workspaces.pushes.since_push import file_since, is_comparable, paths_since

PAGE_FILES = 20


@require_safe
@never_cache
def since_push(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run = get_run(run_id=run_id, viewer=request.user)
    push = last_push(run=run)
    if push is None or not is_comparable(push=push) or run.transcript_removed:
        return redirect("run_changes", run.id)
    page = Paginator(paths_since(push=push), PAGE_FILES).get_page(request.GET.get("page"))
    files = [file_since(push=push, path=path) for path in page]
    changes = get_changes(run=run)
    context = {
        "run": run,
        "changes": changes,
        "outdated": changes and is_outdated(run=run, changes=changes),
        "push": push,
        "page": page,
        "shown": [(file, diff_of(file)) for file in files],
    }
    return render(request, "changes/since_push.html", context)


@require_POST
def resolve(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run = get_run(run_id=run_id, viewer=request.user)
    try:
        request_resolution(run=run, author=request.user)
    except HookboardError as error:
        messages.error(request, str(error))
        return redirect("run_changes", run.id)
    return redirect("run", run.id)
