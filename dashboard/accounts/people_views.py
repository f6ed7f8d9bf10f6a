"""The People and Change log pages."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from dashboard.accounts import people
from dashboard.accounts.services import admins
from dashboard.accounts.views import problems_of
from dashboard.ui.editing import form_page
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import HookboardError, Invalid
from sessions.record.change_log import LogFilter, filter_choices, list_changes

ROLES = {
    "viewer": "Reads runs, denials, hooks and specs.",
    "operator": "Reads, and launches, answers, steers, pushes, reviews denials and tries drafts.",
    "admin": "Does everything, including hooks, specs, secrets, settings and people.",
}


def link_url(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


@never_cache
@form_page
def index(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request)
    typed = {name: request.POST.get(name, "") for name in ("username", "role")}
    try:
        person, path = people.invite(invitation=people.Invitation.parse(typed), author=request.user)
    except HookboardError as error:
        problems = problems_of(error) if isinstance(error, Invalid) else {"username": str(error)}
        return _page(request, problems=problems, typed=typed)
    return _page(request, linked=person, secret=link_url(request, path))


@never_cache
@require_POST
def link(request: SignedInRequest, username: str) -> HttpResponse:
    try:
        person, path = people.issue_link(username=username, author=request.user)
    except HookboardError as error:
        messages.error(request, str(error))
        return redirect("people")
    return _page(request, linked=person, secret=link_url(request, path))


@require_POST
def role(request: SignedInRequest, username: str) -> HttpResponse:
    try:
        change = people.RoleChange.parse({"role": request.POST.get("role")})
        person = people.change_role(
            username=username,
            change=change,
            author=request.user,
            based_on=request.POST.get("based_on"),
        )
        messages.success(request, f"The role of {person} is now {person.role}.")
    except HookboardError as error:
        messages.error(request, str(error))
    return redirect("people")


@form_page
def remove(request: SignedInRequest, username: str) -> HttpResponse:
    if request.method != "POST":
        person = people.get_person(username=username)
        return render(request, "accounts/remove.html", {"person": person})
    try:
        people.remove_person(username=username, author=request.user)
        messages.success(request, f"Removed {username}.")
    except HookboardError as error:
        messages.error(request, str(error))
    return redirect("people")


def _page(request: HttpRequest, **context: Any) -> HttpResponse:
    present = list(admins()[:2])
    context |= {
        "people": people.list_people(),
        "roles": ROLES,
        "last_admin": present[0] if len(present) == 1 else None,
    }
    status = 422 if "problems" in context else 200
    return render(request, "accounts/people.html", context, status=status)


LOG_PAGE_SIZE = 50


@require_safe
def change_log(request: HttpRequest) -> HttpResponse:
    typed = {key: value for key in LogFilter.model_fields if (value := request.GET.get(key))}
    try:
        entries, problem = list_changes(filters=LogFilter.parse(typed)), ""
    except Invalid as error:
        entries, problem = list_changes(filters=LogFilter()).none(), str(error)
    menus = [(key, choices, typed.get(key)) for key, choices in filter_choices().items()]
    entries_page = Paginator(entries, LOG_PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"entries": entries_page, "menus": menus, "typed": typed, "problem": problem}
    return render(request, "accounts/log.html", context, status=400 if problem else 200)
