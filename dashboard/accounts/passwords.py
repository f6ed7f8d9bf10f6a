"""Checking and choosing passwords."""

from typing import TYPE_CHECKING

from axes.utils import reset as forget_failures
from django.conf import settings
from django.contrib.auth import authenticate
from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest

from dashboard.accounts.models import SignInLink, User
from dashboard.accounts.people import plain_username
from hooks_registry.errors import Forbidden, Invalid, NotFound
from sessions.record.change_log import log_change

if TYPE_CHECKING:
    from hooks_registry.models import Actor

MAX_PASSWORD_LENGTH = 1000


class Throttled(Forbidden):
    pass


def check_password(request: HttpRequest, *, username: str, password: str) -> User:
    """django-axes counts the failures. An unknown name is answered like a wrong password."""
    if not settings.PASSWORDS:
        raise Forbidden("Passwords are switched off. Use single sign-on.")
    name = plain_username(username)[:150]
    user = authenticate(request, username=name, password=password) if name and password else None
    if isinstance(user, User):
        return user
    if getattr(request, "axes_locked_out", False):
        raise Throttled(
            f"Too many wrong passwords. Try again in {settings.AXES_COOLOFF_TIME.seconds // 60} "
            "minutes, or ask an admin for a reset link."
        )
    raise Forbidden("The name or the password is wrong.")


def confirm_password(request: HttpRequest, *, user: "Actor", current: str) -> None:
    """Shows that the account's owner is at the keyboard, before its way of signing in changes."""
    if user.may_have_password and user.has_usable_password():
        try:
            check_password(request, username=user.username, password=current)
        except Throttled as error:
            raise Invalid.field("current", str(error)) from None
        except Forbidden:
            raise Invalid.field("current", "This is not your current password.") from None


def change_password(
    request: HttpRequest, *, user: "Actor", current: str, password: str, again: str
) -> None:
    """Ends the person's sessions. Someone who came by `hookboard link` has no current one."""
    confirm_password(request, user=user, current=current)
    hashed = _hashed(user, password, again)
    with transaction.atomic():
        _store(user, hashed, "Changed their password")


def use_password_link(*, link: SignInLink, password: str, again: str) -> User:
    """Sets the password and deletes the link. Of two concurrent requests, only one succeeds."""
    user = link.user
    hashed = _hashed(user, password, again)
    with transaction.atomic():
        if not SignInLink.objects.filter(pk=link.pk).delete()[0]:
            raise NotFound("This link no longer works.")
        _store(user, hashed, "Accepted the invitation" if user.invited else "Used a reset link")
    return user


def _hashed(user: User, password: str, again: str) -> str:
    """Validates and hashes a password. Hashing is slow, so call this outside a transaction."""
    if not user.may_have_password:
        raise Invalid.field("password", "This account can only use single sign-on.")
    if len(password) > MAX_PASSWORD_LENGTH:
        raise Invalid.field("password", f"Use {MAX_PASSWORD_LENGTH:,} characters at most.")
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Invalid.field("password", " ".join(error.messages)) from None
    if again != password:
        raise Invalid.field("again", "The two passwords differ.")
    return make_password(password)


def _store(user: User, hashed: str, what: str) -> None:
    user.password, user.invited = hashed, False
    # An earlier provider's identity must not come back to life beside a password.
    user.oidc_issuer = user.oidc_subject = ""
    user.trusted_until = None
    user.save(update_fields=["password", "invited", "oidc_issuer", "oidc_subject", "trusted_until"])
    user.sign_in_links.all().delete()
    forget_failures(username=user.username)
    log_change(user, "changed", "person", user.username, what)
