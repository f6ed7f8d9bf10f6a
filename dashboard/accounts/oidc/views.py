"""Leaving for the provider, coming back, and choosing a name when one's own is taken."""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from dashboard.accounts.models import User
from dashboard.accounts.oidc import identities, provider
from dashboard.accounts.oidc.claims import Identity
from dashboard.accounts.people_views import link_url
from dashboard.accounts.services import password_links
from dashboard.accounts.sign_in_record import record_refusal
from dashboard.accounts.views import BACKEND, next_page, problems_of
from hooks_registry.errors import Conflict, Forbidden, HookboardError, Invalid

# Claims are read only at sign-in, so this is how long a browser can outlast a lost role.
SESSION_LIFETIME = timedelta(hours=12)
NAMING_SECONDS = 600
_NEWCOMER = "oidc_newcomer"

View = Callable[..., HttpResponse]


def provider_view(view: View) -> View:
    """A view that exists only with single sign-on set up, and explains a refusal in a page."""

    @never_cache
    @wraps(view)
    def explained(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not settings.OIDC:
            raise Http404
        try:
            return view(request, **arguments)
        except HookboardError as error:
            errand = getattr(request, "oidc_errand", None) or {}
            context = {"problem": error, "onward": errand.get("next") or next_page(request)}
            # Some proxies put their own page in the place of a 502.
            status = 503 if isinstance(error, provider.ProviderFailed) else 403
            return render(request, "accounts/oidc_refused.html", context, status=status)

    return explained


@provider_view
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    return redirect(_begin(request, {"next": next_page(request)}, fresh="again" in request.GET))


@provider_view
@require_POST
def connect_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if (link := password_links(secret=secret).first()) is None:
        return redirect("password_link", secret)
    return leave_to_connect(request, user_id=link.user_id, link_id=link.pk)


def leave_to_connect(request: HttpRequest, **account: int) -> HttpResponse:
    """A page that moves on by itself: `form-action 'self'` stops a form's redirect elsewhere."""
    url = _begin(request, {"next": reverse("account"), "connect": account}, fresh=True)
    page = render(request, "accounts/oidc_leaving.html", {"url": url})
    page["Refresh"] = f"0; url={url}"
    return page


@provider_view
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    request.oidc_errand = errand = provider.errand_of(request)  # type: ignore[attr-defined]
    if errand is None:
        # Some providers leave the state out of a refusal. Anyone could have written its text.
        if "error" in request.GET:
            raise Forbidden("The sign-in was cancelled, or the provider refused it.")
        raise Forbidden(
            "This sign-in was used already, is over an hour old, or began in another browser or "
            "at another address. Start it again from here."
        )
    identity = provider.finish(request)
    try:
        return _admit(request, identity, errand)
    except (Forbidden, Conflict):
        record_refusal(request, identity)
        raise


def _admit(request: HttpRequest, identity: Identity, errand: dict[str, Any]) -> HttpResponse:
    if account := errand.get("connect"):
        if "link_id" not in account and request.user.pk != account["user_id"]:
            raise Forbidden("You were signed out meanwhile. Sign in, and connect again.")
        response = _sign_in(
            request, identities.connect(identity=identity, **account), errand["next"]
        )
        messages.success(request, "Connected. From now on, use single sign-on.")
        return response
    try:
        person = identities.known_person(identity=identity) or identities.create_person(
            identity=identity, username=identity.suggested_username
        )
    except Invalid as error:
        request.session[_NEWCOMER] = {
            "identity": identity.model_dump(),
            "next": errand["next"],
            "until": time.time() + NAMING_SECONDS,
            "problem": identity.suggested_username and problems_of(error)["username"],
        }
        # Whoever planted this browser's session key must not be able to finish as the newcomer.
        request.session.cycle_key()
        return redirect("oidc_name")
    return _sign_in(request, person, errand["next"])


@provider_view
@require_http_methods(["GET", "POST"])
def choose_name(request: HttpRequest) -> HttpResponse:
    newcomer = request.session.get(_NEWCOMER)
    if not newcomer or newcomer["until"] < time.time():
        raise Forbidden("This sign-in has expired. Start it again.")
    identity, problem = Identity(**newcomer["identity"]), newcomer["problem"]
    username = request.POST.get("username", identity.suggested_username)
    if request.method == "POST":
        try:
            person = identities.create_person(identity=identity, username=username)
            return _sign_in(request, person, newcomer["next"])
        except Invalid as error:
            problem = problems_of(error)["username"]
    context = {"username": username, "problem": problem}
    status = 422 if request.method == "POST" else 200
    return render(request, "accounts/oidc_name.html", context, status=status)


def _begin(request: HttpRequest, errand: dict[str, Any], *, fresh: bool) -> str:
    callback_url = link_url(request, reverse("oidc_callback"))
    return provider.begin(request, callback=callback_url, errand=errand, fresh=fresh)


def _sign_in(request: HttpRequest, person: User, onward: str) -> HttpResponse:
    request.session.pop(_NEWCOMER, None)
    login(request, person, BACKEND)
    request.session.set_expiry(SESSION_LIFETIME)
    return redirect(onward)
