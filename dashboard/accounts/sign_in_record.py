"""Puts each sign-in in the audit, whichever view makes it."""

from typing import Any

from django.contrib.auth.signals import user_logged_in, user_login_failed
from django.dispatch import receiver
from django.http import HttpRequest

from dashboard.accounts.models import User
from dashboard.accounts.oidc.claims import Identity
from dashboard.accounts.oidc.identities import accounts_of
from sessions.audit.sign_ins import record_refused_newcomer, record_sign_in

_METHODS = {"sign_in": "password", "sign_in_link": "link", "password_link": "password_link"}
"""By the route's name. Any other route that signs someone in is the provider's."""


def _record(request: HttpRequest, user: User, method: str, *, succeeded: bool) -> None:
    address = request.META.get("REMOTE_ADDR") or ""
    record_sign_in(person=user, method=method, succeeded=succeeded, address=address)


def record_refusal(request: HttpRequest, identity: Identity) -> None:
    """For someone whom the provider knows, and who is not let in."""
    if person := accounts_of(identity).first():
        _record(request, person, "provider", succeeded=False)
    else:
        record_refused_newcomer(issuer=identity.issuer, subject=identity.subject)


@receiver(user_logged_in)
def _signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    if route := request.resolver_match:
        _record(request, user, _METHODS.get(route.url_name or "", "provider"), succeeded=True)


@receiver(user_login_failed)
def _failed(request: HttpRequest | None, credentials: dict[str, Any], **_: Any) -> None:
    """An unknown name may be a mistyped password. A locked account's attempts have no limit."""
    user = User.objects.filter(username=credentials.get("username")).first()
    if request and user and not getattr(request, "axes_locked_out", False):
        _record(request, user, "password", succeeded=False)
