"""What a provider's claims mean here: a role, groups, a name and an email."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from dashboard.accounts.oidc.config import ROLES_HIGHEST_FIRST, OidcConfig
from dashboard.accounts.profile import Profile
from hooks_registry.errors import Invalid


class Identity(BaseModel):
    """Someone whom the provider has vouched for. Only `issuer` and `subject` say who they are."""

    issuer: str
    subject: str
    suggested_username: str
    profile: dict[str, str]
    role: str | None
    groups: dict[str, bool]
    """Whether they belong in each group that the settings map."""


def find_claim(claims: Any, path: str) -> Any:
    """A dot steps into an object, and may also be part of a key, such as a URL or a client ID."""
    if not isinstance(claims, Mapping):
        return None
    if path in claims:
        return claims[path]
    inner = (
        find_claim(value, path.removeprefix(f"{key}."))
        for key, value in claims.items()
        if path.startswith(f"{key}.")
    )
    return next((found for found in inner if found is not None), None)


def claim_values(claims: Mapping[str, Any], path: str) -> set[str]:
    """A list gives its items and an object its keys. A string is one value, never split."""
    found = find_claim(claims, path)
    values = found if isinstance(found, list | Mapping) else [found]
    return {str(value) for value in values if isinstance(value, str | int)}


def identity_of(claims: Mapping[str, Any], config: OidcConfig) -> Identity:
    def text(name: str) -> str:
        return value if isinstance(value := claims.get(name), str) else ""

    full_name = text("name") or f"{text('given_name')} {text('family_name')}"
    profile = {}
    for key, value in (("full_name", full_name.strip()), ("email", text("email"))):
        # A value that git would refuse must not keep the person out.
        with suppress(Invalid):
            if value:
                profile[key] = getattr(Profile.parse({key: value}), key)
    values = claim_values(claims, config.claim)
    roles = (
        role for role in ROLES_HIGHEST_FIRST if values.intersection(config.roles.get(role, ()))
    )
    return Identity(
        issuer=config.issuer,
        subject=str(claims["sub"]),
        suggested_username=text("preferred_username") or text("email"),
        profile=profile,
        role=next(roles, None),
        groups={name: bool(values & wanted) for name, wanted in config.groups.items()},
    )
