"""The Settings, Disk and Workers pages. No secret's value is ever put in a template's context."""

import os
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_list_or_404, get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from dashboard.ui.editing import form_page
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import HookboardError, Invalid
from sessions.base import presence
from sessions.configuration.roots import add_root, list_roots, remove_root
from sessions.configuration.secrets import (
    definitions_holding_secrets,
    delete_secret,
    forget_retired_values,
    is_masking_earlier_records,
    list_secrets,
    put_secret,
    retired_secrets,
    secret_users,
)
from sessions.configuration.specs import list_specs
from sessions.isolation import has_credentials
from sessions.specs.field_types import API_KEY_SECRET
from sessions.upkeep.disk import Freeing, free_disk, list_disk_use, runs_to_free
from sessions.worker.status import list_queues, list_workers


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    return _page(request)


@sensitive_post_parameters()
@require_POST
def save_key(request: SignedInRequest) -> HttpResponse:
    key = request.POST.get("value", "").strip().strip("\"'")
    try:
        if len(key.split()) != 1 or key.startswith(f"{API_KEY_SECRET}="):
            raise Invalid.field("value", "Paste the key alone, with no name or spaces.")
        put_secret(name=API_KEY_SECRET, value=key, author=request.user)
    except Invalid as error:
        return _page(request, key_errors=_by_field(error))
    messages.success(request, "Saved the API key. New runs use it.")
    _warn_of_definitions(request)
    return redirect("settings")


@sensitive_post_parameters()
@require_POST
def save_secret(request: SignedInRequest) -> HttpResponse:
    name, value = request.POST.get("name", ""), request.POST.get("value", "")
    try:
        if not name.strip():
            raise Invalid.field("name", "This is required.")
        secret = put_secret(name=name, value=value, author=request.user)
    except Invalid as error:
        return _page(request, secret_errors=_by_field(error), secret_name=name)
    messages.success(request, f"Saved {secret.name}.")
    _warn_of_definitions(request)
    return redirect("settings")


@form_page
def remove_secret(request: SignedInRequest, name: str) -> HttpResponse:
    secret, status = get_object_or_404(list_secrets(), name=name), 200
    if request.method == "POST":
        try:
            delete_secret(name=name, author=request.user)
        except HookboardError as error:
            messages.error(request, str(error))
            status = 409
        else:
            messages.success(request, f"Deleted {name}.")
            return redirect("settings")
    specs = list_specs().filter(name__in=secret_users().get(name, {}).get("specs", ()))
    context = {"name": secret.name, "specs": specs}
    return render(request, "administration/delete_secret.html", context, status=status)


@form_page
def forget_secret(request: SignedInRequest, name: str) -> HttpResponse:
    get_list_or_404(retired_secrets(), name=name)
    if request.method == "POST":
        forget_retired_values(name=name, author=request.user)
        messages.success(request, f"The earlier values of {name} are no longer masked.")
        return redirect("settings")
    return render(request, "administration/forget_secret.html", {"name": name})


@require_POST
def allow_root(request: SignedInRequest) -> HttpResponse:
    path = request.POST.get("path", "")
    try:
        root = add_root(path=path, author=request.user)
    except Invalid as error:
        return _page(request, root_errors=_by_field(error), root_path=path)
    messages.success(request, f"Specs may now work under {root.path}.")
    return redirect("settings")


@require_POST
def disallow_root(request: SignedInRequest) -> HttpResponse:
    path = request.POST.get("path", "")
    try:
        remove_root(path=path, author=request.user)
    except HookboardError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"Removed the root {path}. The folder itself is untouched.")
    return redirect("settings")


def _warn_of_definitions(request: HttpRequest) -> None:
    for holder, name in definitions_holding_secrets():
        messages.warning(request, f"The {holder} holds a value of {name} in clear. Edit it out.")


def _by_field(error: Invalid) -> dict[str | int, str]:
    return {where[0]: message for where, message in error.problems.items()}


def _page(request: HttpRequest, **refused: Any) -> HttpResponse:
    rows = list_secrets().values("name", "updated_at", "author__username")
    users = secret_users()
    secrets = {row["name"]: {**row, "users": users.get(row["name"])} for row in rows}
    wanted = {name: by for name, by in users.items() if name not in secrets}
    context = {
        "wanted": wanted.items(),
        "secret_name": next(iter(wanted), ""),
        "key": secrets.pop(API_KEY_SECRET, None),
        "secrets": secrets.values(),
        "retired": retired_secrets(),
        "masking": is_masking_earlier_records(),
        "in_environment": has_credentials(os.environ),
        "credentials": presence.credentials_available(),
        "fixed_roots": settings.WORKSPACE_ROOTS,
        "roots": list_roots(),
        "workers": presence.live_workers(),
        "sandbox_problem": presence.sandbox_unavailable(),
    }
    return render(
        request, "administration/index.html", context | refused, status=422 if refused else 200
    )


@require_safe
def disk(request: HttpRequest) -> HttpResponse:
    return _disk_page(request)


@form_page
def confirm_free_disk(request: SignedInRequest) -> HttpResponse:
    days = request.GET.get("days", "").strip()
    try:
        freeing = Freeing.parse({"older_than_days": int(days)})
    except (ValueError, Invalid):
        return _disk_page(
            request, days=days, error="Give a whole number of days, from 0 to 36,500."
        )
    if request.method == "POST":
        count = free_disk(freeing=freeing, author=request.user)
        messages.success(request, f"Removing the folders of {count:,} run{pluralize(count)}.")
        return redirect("disk")
    if not (count := runs_to_free(freeing=freeing).count()):
        return _disk_page(request, days=days, error="No ended run of that age has folders left.")
    context = {"count": count, "days": freeing.older_than_days}
    return render(request, "administration/free_disk.html", context)


def _disk_page(request: HttpRequest, **refused: Any) -> HttpResponse:
    context = {"folders": list_disk_use(), "days": 30} | refused
    return render(request, "administration/disk.html", context, status=422 if refused else 200)


@require_safe
def workers(request: SignedInRequest) -> HttpResponse:
    ages = {
        "Workspaces": settings.KEEP_WORKSPACES,
        "Transcripts and files": settings.KEEP_TRANSCRIPTS,
        "Decisions": settings.KEEP_DECISIONS,
    }
    if settings.KEEP_TRANSCRIPTS:
        ages["Workspaces"] = min(filter(None, ages.values()))
    context = {"workers": list_workers(), "queues": list_queues(viewer=request.user), "ages": ages}
    return render(request, "administration/workers.html", context)
