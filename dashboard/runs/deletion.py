"""The page that asks before a run is deleted."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from dashboard.ui.editing import form_page
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Conflict, NotFound
from sessions.models import DeletedRun, Run
from sessions.upkeep.run_deletion import delete_run, why_not_deletable


@form_page
def page(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    if request.method == "POST":
        return _delete(request, run_id)
    run = get_object_or_404(Run, id=run_id)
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
        get_object_or_404(DeletedRun, run_id=run_id)  # A second click has the same outcome.
    messages.success(request, "Deleted the run.")
    return redirect("runs")
