"""Signing in and out, and choosing a password through a link."""

import re

from django.contrib.auth import login, logout
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from dashboard.accounts.held_forms import held_form_page, hold
from dashboard.accounts.passwords import Throttled, check_password, use_password_link
from dashboard.accounts.services import password_links, use_sign_in_link
from dashboard.server.middleware import is_api
from hooks_registry.errors import HookboardError, Invalid, NotFound

BACKEND = "django.contrib.auth.backends.ModelBackend"
PREVIEWERS = re.compile(
    r"bot\b|crawler|spider|preview|facebookexternalhit|whatsapp|slack|mattermost|synapse",
    re.IGNORECASE,
)


def _is_preview(request: HttpRequest) -> bool:
    """Whether a chat app or a browser is looking ahead, with no person behind the request."""
    return request.method == "HEAD" or (
        request.method == "GET"
        and (
            any(name in request.headers for name in ("Sec-Purpose", "Purpose", "X-Purpose"))
            or PREVIEWERS.search(request.headers.get("User-Agent", "")) is not None
        )
    )


def problems_of(error: Invalid) -> dict[str | int, str]:
    return {where[0]: what for where, what in error.problems.items()}


def next_page(request: HttpRequest) -> str:
    """The `next` parameter, if it is a path on this site."""
    onward = request.GET.get("next", "")
    is_own = onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None)
    return onward if is_own else "/"


@sensitive_post_parameters()
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    onward = next_page(request)
    if request.method != "POST":
        if request.user.is_authenticated:
            return redirect(onward)
        return render(request, "accounts/sign_in.html")
    username, held = request.POST.get("username", ""), request.POST.get("held", "")
    if held and "elsewhere" in request.POST:
        return held_form_page(request, held)
    try:
        user = check_password(request, username=username, password=request.POST.get("password", ""))
    except HookboardError as error:
        context = {"username": username, "problem": error, "held": held}
        status = 429 if isinstance(error, Throttled) else 403
        return render(request, "accounts/sign_in.html", context, status=status)
    login(request, user, BACKEND)
    return held_form_page(request, held, at_once=True) if held else redirect(onward)


@sensitive_post_parameters()
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def password_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Only choosing the password spends the link, so a chat app's preview does not."""
    link, problems = password_links(secret=secret).first(), {}
    if link and request.method == "POST":
        password, again = request.POST.get("password", ""), request.POST.get("again", "")
        try:
            login(request, use_password_link(link=link, password=password, again=again), BACKEND)
            return redirect("/")
        except Invalid as error:
            problems = problems_of(error)
        except NotFound:
            link = None
    status = 403 if link is None else 422 if problems else 200
    context = {"person": link and link.user, "problems": problems, "secret": secret}
    return render(request, "accounts/join.html", context, status=status)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    if _is_preview(request):
        return render(request, "accounts/confirm.html")
    if user := use_sign_in_link(secret=secret):
        login(request, user, BACKEND)
    elif not request.user.is_authenticated:
        return render(request, "accounts/sign_in.html", {"link_refused": True}, status=403)
    return redirect("/")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return redirect("sign_in")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if is_api(request):
        detail = f"{reason} With a cookie, send the X-CSRFToken header too; or use a token."
        return JsonResponse({"detail": detail}, status=403)
    if not request.accepts("text/html"):
        detail = "This page is from an earlier sign-in. Copy what you typed, then reload it."
        return JsonResponse({"detail": detail}, status=403)
    if held := hold(request):
        return held_form_page(request, held)
    return render(request, "accounts/form_refused.html", {"reason": reason}, status=403)
