"""A form that was sent after its sign-in ended. It waits in the sign-in page, not on the server."""

import json
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import resolve
from django.utils.cache import add_never_cache_headers

from dashboard.accounts.access import why_refused
from hooks_registry.errors import HookboardError
from sessions.base.encryption import seal, unseal

_NEVER_HELD = (
    "sign_in",
    "sign_in_link",
    "password_link",
    "change_password",
    "sign_out",
    "oidc_connect",
    "oidc_connect_by_link",
    "oidc_name",
)


def page_of_form(request: HttpRequest) -> str:
    """Where to go instead of a form's own address, which may take only POST."""
    page = urlsplit(request.headers.get("Referer", "").removeprefix(_origin(request)))
    path = f"{page.path}?{page.query}".removesuffix("?")
    is_own = not page.netloc and path.startswith("/")
    return path if is_own else "/"


def hold(request: HttpRequest) -> str:
    """The posted form, encrypted since it may hold a secret. Empty if another site sent it."""
    own = (_origin(request), *settings.CSRF_TRUSTED_ORIGINS)
    if (
        request.method != "POST"
        or request.headers.get("Origin") not in own
        or not request.accepts("text/html")
        or not request.resolver_match
        or "csrfmiddlewaretoken" not in request.POST
    ):
        return ""
    if request.resolver_match.view_name in _NEVER_HELD:
        return request.POST.get("held", "")
    fields = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name != "csrfmiddlewaretoken"
    ]
    form = {"path": request.path_info, "action": request.get_full_path(), "fields": fields}
    files = [(field, [file.name for file in chosen]) for field, chosen in request.FILES.lists()]
    return seal(json.dumps(form | {"files": files}))


def held_form_page(request: HttpRequest, held: str, *, at_once: bool = False) -> HttpResponse:
    """Asks for a sign-in, or else offers to send the form. With `at_once` the page sends it."""
    if not request.user.is_authenticated:
        response = render(request, "accounts/sign_in.html", {"held": held}, status=403)
    else:
        try:
            form = json.loads(unseal(held))
            refusal = why_refused(request.user, "POST", resolve(form["path"]).route)
        except (HookboardError, ValueError, LookupError, TypeError):
            return redirect("/")
        if refusal:
            return render(request, "403.html", {"detail": refusal}, status=403)
        at_once = at_once and not form["files"]
        context, status = form | {"at_once": at_once}, 200 if at_once else 403
        response = render(request, "accounts/held_form.html", context, status=status)
    add_never_cache_headers(response)
    return response


def _origin(request: HttpRequest) -> str:
    return f"{request.scheme}://{request.get_host()}"
