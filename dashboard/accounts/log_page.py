"""The Change log page."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from hooks_registry.errors import Invalid
from sessions.models import LogEntry
from sessions.record.change_log import LogFilter, list_changes

PAGE_SIZE = 50
_MENUS = {"author": "author__username", "kind": "kind", "action": "action"}


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    typed = {key: value for key in LogFilter.model_fields if (value := request.GET.get(key))}
    try:
        entries, problem = list_changes(filters=LogFilter.parse(typed)), ""
    except Invalid as error:
        entries, problem = LogEntry.objects.none(), str(error)
    menus = [
        (
            key,
            LogEntry.objects.order_by(column).values_list(column, flat=True).distinct(),
            typed.get(key),
        )
        for key, column in _MENUS.items()
    ]
    entries_page = Paginator(entries, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"entries": entries_page, "menus": menus, "typed": typed, "problem": problem}
    return render(request, "accounts/log.html", context, status=400 if problem else 200)
