"""The Account page: a person's own name, email, password and tokens."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from dashboard.accounts.middleware import forbidden
from dashboard.accounts.oidc.views import leave_to_connect, provider_view
from dashboard.accounts.passwords import change_password, confirm_password
from dashboard.accounts.people_views import ROLES
from dashboard.accounts.profile import Profile, save_profile
from dashboard.accounts.services import NewToken, create_personal_token, list_tokens, revoke_token
from dashboard.accounts.views import problems_of
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Forbidden, Invalid, NotFound
from sessions.configuration.groups import groups_of


@require_safe
def account(request: SignedInRequest) -> HttpResponse:
    return _page(request)


@require_POST
def profile(request: SignedInRequest) -> HttpResponse:
    typed = {name: request.POST.get(name, "") for name in Profile.model_fields}
    try:
        save_profile(user=request.user, profile=Profile.parse(typed))
    except Invalid as error:
        return _page(request, problems=problems_of(error), profile=typed)
    messages.success(request, "Saved your name and email.")
    return redirect("account")


@sensitive_post_parameters()
@require_POST
def password(request: SignedInRequest) -> HttpResponse:
    if hasattr(request, "api_token"):
        return forbidden(request, "A token cannot change a password. Sign in with a browser.")
    typed = {name: request.POST.get(name, "") for name in ("current", "password", "again")}
    try:
        change_password(request, user=request.user, **typed)
    except Invalid as error:
        return _page(request, problems=problems_of(error))
    update_session_auth_hash(request, request.user)
    messages.success(request, "Saved your password, and signed you out everywhere else.")
    return redirect("account")


@sensitive_post_parameters()
@require_POST
@provider_view
def connect(request: SignedInRequest) -> HttpResponse:
    if hasattr(request, "api_token"):
        return forbidden(request, "A token cannot connect an account. Sign in with a browser.")
    if request.user.uses_provider:
        return redirect("account")
    try:
        confirm_password(request, user=request.user, current=request.POST.get("own", ""))
    except Invalid as error:
        return _page(request, problems={"own": problems_of(error)["current"]})
    return leave_to_connect(request, user_id=request.user.pk)


@never_cache
@require_POST
def new_token(request: SignedInRequest) -> HttpResponse:
    """Answers with the page itself: a redirect would have to store the token."""
    typed = {name: request.POST.get(name, "") for name in ("name", "days")}
    typed["scope"] = request.POST.get("scope", "full")
    try:
        made, secret = create_personal_token(
            user=request.user,
            new=NewToken.parse(typed),
            by_token=getattr(request, "api_token", None),
        )
    except Invalid as error:
        return _page(request, problems=problems_of(error), typed=typed)
    except Forbidden as error:
        return forbidden(request, str(error))
    return _page(request, made=made, secret=secret)


@require_POST
def revoke(request: SignedInRequest, token_id: int) -> HttpResponse:
    try:
        revoke_token(token_id=token_id, author=request.user)
        messages.success(request, "Revoked the token.")
    except NotFound as error:
        messages.error(request, str(error))
    return redirect("account")


def _page(request: SignedInRequest, **context: Any) -> HttpResponse:
    context.setdefault("profile", request.user)
    context |= {
        "scope": context.get("typed", request.GET).get("scope"),
        "tokens": list_tokens(user=request.user),
        "own_groups": sorted(groups_of(request.user)),
        "role_note": ROLES[request.user.role],
        "lifetimes": ("7", "30", "90", "365"),
    }
    status = 422 if "problems" in context else 200
    return render(request, "accounts/account.html", context, status=status)
