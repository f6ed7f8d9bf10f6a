"""The OpenID Connect settings, read from the environment."""

from dataclasses import dataclass, field
from datetime import timedelta

import yaml
from pydantic import TypeAdapter, ValidationError

from dashboard.installation import SetupError, days, split_url, variable
from hooks_registry.errors import Invalid
from hooks_registry.registry.schema import GroupName

DISCOVERY_PATH = "/.well-known/openid-configuration"
ROLES_HIGHEST_FIRST = ("admin", "operator", "viewer")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class OidcConfig:
    """The provider, and which values of its claim give each role and each group."""

    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: str
    claim: str
    roles: dict[str, frozenset[str]]
    groups: dict[str, frozenset[str]]
    trusted_for: timedelta
    """How long a person's tokens and schedules outlast their latest sign-in."""


def read_oidc_config() -> OidcConfig | None:
    issuer = variable("HOOKBOARD_OIDC_ISSUER").rstrip("/").removesuffix(DISCOVERY_PATH)
    client_id = variable("HOOKBOARD_OIDC_CLIENT_ID")
    roles = _mapping("HOOKBOARD_OIDC_ROLES", "{admin: platform, operator: [data, web]}")
    if not (issuer or client_id or roles):
        return None
    if not (issuer and client_id and roles):
        raise SetupError(
            "Single sign-on needs all of HOOKBOARD_OIDC_ISSUER, HOOKBOARD_OIDC_CLIENT_ID and "
            "HOOKBOARD_OIDC_ROLES."
        )
    url = split_url("HOOKBOARD_OIDC_ISSUER", issuer)
    schemes = ("https", "http") if url.hostname in _LOOPBACK else ("https",)
    if url.scheme not in schemes or not url.hostname or url.query or url.fragment:
        raise SetupError(
            "HOOKBOARD_OIDC_ISSUER must look like https://id.example.com/realms/staff. Only a "
            "provider on this machine may use http."
        )
    if unknown := sorted(roles.keys() - ROLES_HIGHEST_FIRST):
        raise SetupError(
            f"HOOKBOARD_OIDC_ROLES names {unknown[0]}. Its keys are admin, operator and viewer."
        )
    groups = _mapping("HOOKBOARD_OIDC_GROUPS", "{data: data-engineers, web: [front, back]}")
    for name in groups:
        try:
            TypeAdapter(GroupName).validate_python(name)
        except ValidationError as error:
            problem = Invalid.from_validation(error)
            raise SetupError(f"HOOKBOARD_OIDC_GROUPS names the group {name}. {problem}") from None
    scopes = variable("HOOKBOARD_OIDC_SCOPES").replace(",", " ").split()
    return OidcConfig(
        issuer=issuer,
        client_id=client_id,
        client_secret=variable("HOOKBOARD_OIDC_CLIENT_SECRET"),
        scopes=" ".join(dict.fromkeys(["openid", "profile", "email", *scopes])),
        claim=variable("HOOKBOARD_OIDC_CLAIM") or "groups",
        roles=roles,
        groups=groups,
        trusted_for=days("HOOKBOARD_OIDC_TRUST_DAYS") or timedelta(days=30),
    )


def read_passwords_switch(config: OidcConfig | None) -> bool:
    typed = variable("HOOKBOARD_PASSWORDS").lower() or "on"
    if typed not in ("on", "off"):
        raise SetupError("HOOKBOARD_PASSWORDS must be on or off.")
    if typed == "off" and config is None:
        raise SetupError("HOOKBOARD_PASSWORDS=off needs single sign-on: set HOOKBOARD_OIDC_ISSUER.")
    return typed == "on"


def _mapping(name: str, example: str) -> dict[str, frozenset[str]]:
    """YAML, since a provider's group names hold commas and spaces. Every value stays text."""
    malformed = SetupError(f"{name} must look like {example}. Quote a value that has a comma.")
    try:
        typed = yaml.load(variable(name) or "{}", yaml.BaseLoader)
    except yaml.YAMLError:
        raise malformed from None
    if not isinstance(typed, dict):
        raise malformed
    mapping: dict[str, frozenset[str]] = {}
    for key, value in typed.items():
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(each, str) and each for each in values):
            raise malformed
        mapping[key.lower()] = frozenset(values)
    return mapping
