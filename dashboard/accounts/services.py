"""Sign-in links and API tokens."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from dashboard.accounts.models import ApiToken, Role, SignInLink, User

LINK_LIFETIME = timedelta(hours=1)
TOKEN_PREFIX = "hb_"


def _digest(secret: str) -> str:
    # The secrets are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def first_admin() -> User:
    """The longest-standing admin. A new installation gets one named `admin`."""
    if user := User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk").first():
        return user
    user, _ = User.objects.update_or_create(
        username="admin",
        defaults={"role": Role.ADMIN, "is_active": True, "password": make_password(None)},
    )
    return user


def create_sign_in_link(*, user: User) -> str:
    """The path of a new one-time link."""
    now = timezone.now()
    SignInLink.objects.filter(expires_at__lte=now).delete()
    secret = secrets.token_hex(32)
    SignInLink.objects.create(user=user, digest=_digest(secret), expires_at=now + LINK_LIFETIME)
    return reverse("sign_in_link", args=[secret])


def use_sign_in_link(*, secret: str) -> User | None:
    """Spend a link. Of two requests that race, one gets the user."""
    now = timezone.now()
    link = SignInLink.objects.filter(digest=_digest(secret))
    if not link.filter(used_at=None, expires_at__gt=now).update(used_at=now):
        return None
    return User.objects.filter(sign_in_links__in=link, is_active=True).first()


def create_token(*, user: User, name: str = "") -> str:
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    ApiToken.objects.create(user=user, name=name, digest=_digest(token), last_characters=token[-4:])
    return token


def user_for_token(token: str) -> User | None:
    unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    tokens = ApiToken.objects.filter(unexpired, digest=_digest(token), user__is_active=True)
    found = tokens.select_related("user").first()
    return found.user if found else None


def bearer_token(authorization: str) -> str | None:
    """The token in an Authorization header. None for another scheme, such as a proxy's Basic."""
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None
