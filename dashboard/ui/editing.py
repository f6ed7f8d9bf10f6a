"""What the pages that edit something have in common."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from dashboard.ui.forms.form import Form
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.registry.schema import Schema

form_page = require_http_methods(["GET", "HEAD", "POST"])


def based_on(request: HttpRequest) -> int:
    """The version that the form was opened on. One that does not say is taken for outdated."""
    try:
        return int(request.POST.get("based_on", ""))
    except ValueError:
        return 0


def revision_context(request: HttpRequest, current: int, *, outdated: bool) -> dict[str, Any]:
    """The form's `based_on`. It advances only once the person has been told of a conflict."""
    seen = based_on(request) if request.method == "POST" and not outdated else current
    return {"based_on": seen, "outdated": outdated}


def save_posted(
    request: SignedInRequest, form: Form, schema: type[Schema], save: Callable[..., Any], said: str
) -> str | None:
    """Saves a valid POST and returns the name, or None. `said` is the success message."""
    if request.method == "POST":
        with form.catching("name"):
            name: str = save(definition=schema.parse(form.data()), author=request.user).name
            messages.success(request, said.format(name))
            return name
    return None


def deleted_meanwhile(form: Form, name: str) -> Form:
    form.problems = {(): f"{name} was deleted while you were editing. You can create it again."}
    return form


def confirm_and_delete(
    request: SignedInRequest,
    name: str,
    get: Callable[..., Any],
    delete: Callable[..., None],
    area: str,
) -> HttpResponse:
    """`area` names both the list's route and the templates' folder."""
    stored = get(name=name)
    if request.method != "POST":
        return render(request, f"{area}/delete.html", {"name": stored.name})
    delete(name=name, author=request.user)
    messages.success(request, f"Deleted {name}.")
    return redirect(area)
