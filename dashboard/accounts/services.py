"""Sign-in links and API tokens."""

import hashlib
import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain, count
from typing import TYPE_CHECKING, Literal

from django.contrib.auth.hashers import make_password
from django.db import DatabaseError, transaction
from django.db.models import F, Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from pydantic import Field

from dashboard.accounts.models import ApiToken, Role, Scope, SignInLink, User
from hooks_registry.errors import Forbidden, Invalid, NotFound
from hooks_registry.registry.schema import Schema, Text
from sessions.agent.remote.login_wire import TERMINAL_TOKEN_PREFIX
from sessions.configuration.secrets import refuse_secret_values
from sessions.record.change_log import log_change

if TYPE_CHECKING:
    from hooks_registry.models import Actor

LINK_LIFETIME = timedelta(hours=1)
INVITATION_LIFETIME = timedelta(days=7)
RESET_LIFETIME = timedelta(days=1)
TOKEN_PREFIX = "hb_"
_LAST_USED_STEP = timedelta(minutes=1)


class NewToken(Schema):
    name: Text = Field(description="What it is for.")
    days: int = Field(90, ge=1, le=365, description="Until it expires.")
    scope: Literal["full", "terminal"] = Field(
        "full", description="`terminal` can only fetch specs and record your own sessions."
    )


def digest_of(secret: str) -> str:
    # The secrets are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def admins() -> QuerySet[User]:
    return User.objects.filter(role=Role.ADMIN, is_active=True, invited=False).order_by("pk")


def first_admin() -> User:
    """The longest-standing admin. An installation that has none gets a new one, named `admin`.

    The sign-in provider can demote the last admin. Whoever has the name then is never promoted.
    """
    names = chain(["admin"], (f"admin-{number}" for number in count(2)))
    while not (user := admins().first()):
        defaults = {"role": Role.ADMIN, "password": make_password(None)}
        User.objects.get_or_create(username=next(names), defaults=defaults)
    return user


def create_sign_in_link(*, user: User) -> str:
    """The path of a new one-time link."""
    now = timezone.now()
    SignInLink.objects.filter(expires_at__lte=now).delete()
    secret = secrets.token_hex(32)
    SignInLink.objects.create(user=user, digest=digest_of(secret), expires_at=now + LINK_LIFETIME)
    return reverse("sign_in_link", args=[secret])


def use_sign_in_link(*, secret: str) -> User | None:
    """Marks the link as used. Of two concurrent requests, only one gets the user."""
    now = timezone.now()
    link = SignInLink.objects.filter(digest=digest_of(secret), sets_password=False)
    if not link.filter(used_at=None, expires_at__gt=now).update(used_at=now):
        return None
    return User.objects.filter(sign_in_links__in=link, is_active=True).first()


def create_password_link(*, user: User, issuer: User) -> str:
    """The path of a link for choosing a password. It replaces the person's earlier one."""
    user.sign_in_links.filter(sets_password=True).delete()
    secret = secrets.token_hex(32)
    expires_at = timezone.now() + (INVITATION_LIFETIME if user.invited else RESET_LIFETIME)
    user.sign_in_links.create(
        digest=digest_of(secret), expires_at=expires_at, sets_password=True, issuer=issuer
    )
    return reverse("password_link", args=[secret])


def password_links(*, secret: str) -> QuerySet[SignInLink]:
    """The link with this secret, if it still works."""
    return SignInLink.objects.select_related("user").filter(
        digest=digest_of(secret),
        sets_password=True,
        expires_at__gt=timezone.now(),
        user__is_active=True,
    )


@transaction.atomic
def create_token(
    *, user: User, name: str = "", expires_at: datetime | None = None, scope: str = Scope.FULL
) -> str:
    # Waits for a removal or change of role under way, which would miss this token.
    same = User.objects.select_for_update().filter(pk=user.pk, generation=user.generation)
    if not same.first():
        raise Forbidden("Your access has just been changed. Sign in again.")
    narrow = scope == Scope.TERMINAL
    token = (TERMINAL_TOKEN_PREFIX if narrow else TOKEN_PREFIX) + secrets.token_urlsafe(32)
    stored = user.api_tokens.create(
        name=name,
        digest=digest_of(token),
        last_characters=token[-4:],
        expires_at=expires_at,
        scope=scope,
    )
    expiry = f"Expires on {expires_at:%Y-%m-%d}" if expires_at else "Never expires"
    detail = f"{expiry}. Only for terminal sessions" if narrow else expiry
    log_change(user, "created", "token", str(stored), detail)
    return token


def create_personal_token(
    *, user: "Actor", new: NewToken, by_token: ApiToken | None = None
) -> tuple[ApiToken, str]:
    """A token that is created with another token expires no later than that one."""
    name = " ".join(new.name.split())
    if not 0 < len(name) <= 100:
        raise Invalid.field("name", "Say what the token is for, in up to 100 characters.")
    if new.scope == "terminal" and user.role == Role.VIEWER:
        raise Invalid.field("scope", "Only an operator or an admin can record sessions.")
    refuse_secret_values(new)
    expires_at = timezone.now() + timedelta(days=new.days)
    if by_token and by_token.expires_at:
        expires_at = min(expires_at, by_token.expires_at)
    token = create_token(user=user, name=name, expires_at=expires_at, scope=new.scope)
    return ApiToken.objects.get(digest=digest_of(token)), token


@transaction.atomic
def revoke_token(*, token_id: int, author: "Actor") -> None:
    token = author.api_tokens.filter(pk=token_id).first()
    if token is None:
        raise NotFound("You have no such token. It may have been revoked already.")
    log_change(author, "revoked", "token", str(token))
    token.delete()


def list_tokens(*, user: "Actor") -> QuerySet[ApiToken]:
    """A person's own tokens, newest first, with those that have expired."""
    return user.api_tokens.order_by("-id")


def live_tokens() -> QuerySet[ApiToken]:
    unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    # A later token is from a command on the server, which needs no sign-in.
    paused = Q(user__trusted_until__lte=timezone.now(), created_at__lte=F("user__trusted_until"))
    return ApiToken.objects.filter(unexpired, user__is_active=True).exclude(paused)


def use_token(token: str) -> ApiToken | None:
    found, now = (
        live_tokens().filter(digest=digest_of(token)).select_related("user").first(),
        timezone.now(),
    )
    if found and (found.last_used_at is None or now - found.last_used_at > _LAST_USED_STEP):
        # A full disk must not keep people from reading what happened.
        with suppress(DatabaseError):
            ApiToken.objects.filter(pk=found.pk).update(last_used_at=now)
    return found


def bearer_token(authorization: str) -> str | None:
    """The token in an Authorization header. None for another scheme, such as a proxy's Basic."""
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None
