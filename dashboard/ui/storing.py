"""Saving and deleting from a page, for what has a fixed name and no versions."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from dashboard.ui.editing import found
from dashboard.ui.forms.form import Form
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.registry.schema import Schema


def saved(
    request: SignedInRequest, form: Form, schema: type[Schema], save: Callable[..., Any], said: str
) -> str | None:
    """The name that a POST has stored, or None. `said` has a `{}` for it."""
    if request.method == "POST":
        with form.catching("name"):
            name: str = save(definition=schema.parse(form.data()), author=request.user).name
            messages.success(request, said.format(name))
            return name
    return None


def deleted_meanwhile(form: Form, name: str) -> Form:
    form.problems = {(): f"{name} was deleted while you were editing. You can create it again."}
    return form


def deletion(
    request: SignedInRequest,
    name: str,
    get: Callable[..., Any],
    delete: Callable[..., None],
    area: str,
) -> HttpResponse:
    """`area` names both the list's route and the templates' folder."""
    stored = found(get, name)
    if request.method != "POST":
        return render(request, f"{area}/delete.html", {"name": stored.name})
    delete(name=name, author=request.user)
    messages.success(request, f"Deleted {name}.")
    return redirect(area)
