"""The Disk page, and its confirmation."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_safe

from dashboard.ui.editing import form_page
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Invalid
from sessions.upkeep.disk import Freeing, free_disk, list_disk_use, runs_to_free


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return _page(request)


@form_page
def free(request: SignedInRequest) -> HttpResponse:
    days = request.GET.get("days", "").strip()
    try:
        freeing = Freeing.parse({"older_than_days": int(days)})
    except (ValueError, Invalid):
        return _page(request, days=days, error="Give a whole number of days, from 0 to 36,500.")
    if request.method == "POST":
        count = free_disk(freeing=freeing, author=request.user)
        messages.success(request, f"Removing the folders of {count:,} run{pluralize(count)}.")
        return redirect("disk")
    if not (count := runs_to_free(freeing=freeing).count()):
        return _page(request, days=days, error="No ended run of that age has folders left.")
    context = {"count": count, "days": freeing.older_than_days}
    return render(request, "settings/free_disk.html", context)


def _page(request: HttpRequest, **refused: Any) -> HttpResponse:
    context = {"folders": list_disk_use(), "days": 30} | refused
    return render(request, "settings/disk.html", context, status=422 if refused else 200)
