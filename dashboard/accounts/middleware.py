"""Every route needs a person, except those named here, and the role that `access` gives it."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.middleware.csrf import CsrfViewMiddleware
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from dashboard.accounts.access import why_refused
from dashboard.accounts.held_forms import held_form_page, hold, page_of_form
from dashboard.accounts.models import Scope
from dashboard.accounts.services import bearer_token, use_token
from dashboard.server.middleware import is_api
from sessions.agent.remote.login_wire import TERMINAL_TOKEN_PREFIX

OPEN_ROUTES = frozenset(
    {"healthz", "sign_in", "sign_in_link", "password_link"}
    | {"oidc_start", "oidc_callback", "oidc_name", "oidc_connect_by_link"}
    | {"api:start_login", "api:collect_login", "api:cancel_login"}
)


def _unauthorized(detail: str) -> JsonResponse:
    return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})


def forbidden(request: HttpRequest, detail: str) -> HttpResponse:
    if is_api(request) or not request.accepts("text/html"):
        return JsonResponse({"detail": detail}, status=403)
    return render(request, "403.html", {"detail": detail}, status=403)


def _refuse_role(request: HttpRequest) -> HttpResponse | None:
    assert request.resolver_match and request.method and request.user.is_authenticated
    scope = request.api_token.scope if hasattr(request, "api_token") else Scope.FULL
    detail = why_refused(request.user, request.method, request.resolver_match.route, scope)
    return forbidden(request, detail) if detail else None


def _protected_view(request: HttpRequest) -> HttpResponse:
    """Stands in for API views in the CSRF check: django-ninja marks its own as exempt."""
    return HttpResponse()


class SignInMiddleware(MiddlewareMixin):
    """Requires a session or a bearer token, a valid CSRF token, and the role for the route."""

    def process_view(
        self,
        request: HttpRequest,
        view: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> HttpResponseBase | None:
        if request.resolver_match and request.resolver_match.view_name in OPEN_ROUTES:
            return None
        if (token := bearer_token(request.headers.get("Authorization", ""))) is not None:
            return self._admit_token(request, token) or _refuse_role(request)
        if request.user.is_authenticated:
            csrf = CsrfViewMiddleware(_protected_view)
            forged = csrf.process_view(request, _protected_view, args, kwargs)
            return forged or _refuse_role(request)
        if is_api(request):
            return _unauthorized(
                "Send the header 'Authorization: Bearer TOKEN'. `hookboard token` prints one."
            )
        if "HX-Request" in request.headers:
            # The page stays, with what was typed in it, and says how to sign in again.
            return HttpResponse(status=401, headers={"HX-Trigger": "signed-out"})
        if request.method in ("GET", "HEAD"):
            return redirect_to_login(request.get_full_path())
        if held := hold(request):
            return held_form_page(request, held)
        return redirect_to_login(page_of_form(request))

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        """Explains a 405 in HTML, as a browser may reopen a POST-only URL after a refused form."""
        if response.status_code == 405 and request.method == "GET" and not is_api(request):
            page = render(request, "405.html", status=405)
            page["Allow"] = response.get("Allow", "POST")
            return page
        return response

    def _admit_token(self, request: HttpRequest, token: str) -> HttpResponse | None:
        found = use_token(token)
        if found is None:
            remedy = "Make one on your Account page"
            if token.startswith(TERMINAL_TOKEN_PREFIX):
                remedy += ", or run `hookboard login` again"
            if settings.OIDC:
                days = settings.OIDC.trusted_for.days
                remedy += f". If you have not signed in for {days} days, signing in renews it"
            return _unauthorized(f"This token is unknown, expired or revoked. {remedy}.")
        request.user = found.user
        request.api_token = found  # type: ignore[attr-defined]
        # Another site cannot make a browser send this header, so there is nothing to forge.
        request.csrf_processing_done = True  # type: ignore[attr-defined]
        return None
