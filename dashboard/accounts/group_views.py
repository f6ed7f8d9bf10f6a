"""The Groups page."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.accounts.people import list_people
from dashboard.ui.editing import form_page
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import HookboardError, Invalid
from sessions.configuration import groups
from sessions.configuration.groups import Members


def _members(request: HttpRequest, field: str) -> Members:
    return Members.parse({"members": request.POST.getlist(field)})


def _in_words(error: HookboardError) -> str:
    return " ".join(error.problems.values()) if isinstance(error, Invalid) else str(error)


@form_page
def index(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request, typed=request.GET.get("name", ""))
    name = request.POST.get("name", "")
    try:
        members = _members(request, "members")
        group = groups.create_group(name=name, members=members, author=request.user)
    except HookboardError as error:
        ticked = request.POST.getlist("members")
        return _page(request, problem=_in_words(error), typed=name, ticked=ticked)
    messages.success(request, f"Created {group.name}.")
    return redirect("groups")


@require_POST
def members(request: SignedInRequest, name: str) -> HttpResponse:
    try:
        before, after = _members(request, "before"), _members(request, "members")
        groups.change_members(name=name, before=before, after=after, author=request.user)
        messages.success(request, f"Saved {name}.")
    except HookboardError as error:
        messages.error(request, f"{name} is unchanged. {_in_words(error)}")
    return redirect("groups")


@form_page
def delete(request: SignedInRequest, name: str) -> HttpResponse:
    group = groups.get_group(name=name)
    if request.method != "POST":
        context = {"group": group, "uses": groups.group_uses().get(group.name)}
        return render(request, "accounts/delete_group.html", context)
    groups.delete_group(name=name, author=request.user)
    messages.success(request, f"Deleted {group.name}.")
    return redirect("groups")


def _page(request: HttpRequest, **context: Any) -> HttpResponse:
    uses = groups.group_uses()
    context |= {
        "groups": [
            (group, [person.username for person in group.members.all()], uses.pop(group.name, []))
            for group in groups.list_groups()
        ],
        "mapped": settings.OIDC.groups if settings.OIDC else {},
        "missing": sorted(uses.items()),
        "people": list_people().filter(is_active=True),
    }
    status = 422 if "problem" in context else 200
    return render(request, "accounts/groups.html", context, status=status)
