import re

from django.contrib.auth import login, logout
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from dashboard.accounts.middleware import is_api
from dashboard.accounts.services import use_sign_in_link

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


@never_cache
@require_safe
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return redirect("/")
    return render(request, "accounts/sign_in.html")


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    if _is_preview(request):
        return render(request, "accounts/confirm.html")
    if user := use_sign_in_link(secret=secret):
        login(request, user)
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
    return render(request, "accounts/form_refused.html", {"reason": reason}, status=403)
