"""Talking to the provider. Authlib does discovery and PKCE, and checks the ID token."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from django.conf import settings
from django.http import HttpRequest
from joserfc.errors import JoseError

from dashboard.accounts.oidc.claims import Identity, claim_values, find_claim, identity_of
from dashboard.accounts.oidc.config import DISCOVERY_PATH, OidcConfig
from hooks_registry.errors import Forbidden, HookboardError

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_ALGORITHMS = "id_token_signing_alg_values_supported"
_STATES = DjangoIntegration("oidc")


class ProviderFailed(HookboardError):
    """The provider is away, or its answer cannot be trusted."""


def oidc_config() -> OidcConfig:
    config: OidcConfig | None = settings.OIDC
    assert config
    return config


def begin(request: HttpRequest, *, callback: str, errand: dict[str, Any], fresh: bool) -> str:
    """The provider's sign-in address. `fresh` asks it to disregard a session that it has."""
    with _failures_explained():
        client = _client()
        made = client.create_authorization_url(callback, prompt="login" if fresh else None)
    client.save_authorize_data(request, redirect_uri=callback, errand=errand, **made)
    return str(made["url"])


def errand_of(request: HttpRequest) -> dict[str, Any] | None:
    """What `begin` was given, if this browser began the sign-in that now returns."""
    data = _STATES.get_state_data(request.session, request.GET.get("state"))
    return data["errand"] if data else None


def finish(request: HttpRequest) -> Identity:
    """Trades the code for the person's claims. The provider's tokens are not kept."""
    if error := request.GET.get("error"):
        reason = request.GET.get("error_description") or error
        raise Forbidden(f"The sign-in provider did not let you in: {reason[:300]}")
    config = oidc_config()
    with _failures_explained():
        client = _client()
        # Before 1.10, Authlib checks neither the audience nor whom the userinfo is about.
        expected = {"iss": client.server_metadata["issuer"], "aud": config.client_id}
        options = {name: {"essential": True, "values": [value]} for name, value in expected.items()}
        token = client.authorize_access_token(request, claims_options=options)
        if "id_token" not in token or not token["userinfo"]["sub"]:
            raise ProviderFailed("The sign-in provider sent no ID token that names you.")
        claims = dict(token["userinfo"])
        wanted = (config.claim, "preferred_username", "name", "email")
        is_partial = any(find_claim(claims, name) is None for name in wanted)
        if is_partial and "userinfo_endpoint" in client.server_metadata:
            more = dict(client.userinfo(token=token))
            if more.get("sub") != claims["sub"]:
                raise ProviderFailed("The sign-in provider sent someone else's claims.")
            has_claim = find_claim(claims, config.claim) is not None
            claims = more | claims if has_claim else claims | more
    identity = identity_of(claims, config)
    if identity.role is None:
        logger.warning(
            "No role for the subject %r: its claim %r holds %r. The claims sent were %r.",
            identity.subject,
            config.claim,
            sorted(claim_values(claims, config.claim)),
            sorted(claims),
        )
    return identity


def check_provider() -> None:
    """Fetches what a sign-in needs before anyone types a password."""
    with _failures_explained():
        _client().fetch_jwk_set()


def _client() -> DjangoOAuth2App:
    """Made for each use, so that a provider's new keys and addresses need no restart."""
    config = oidc_config()
    client = DjangoOAuth2App(
        _STATES,
        client_id=config.client_id,
        client_secret=config.client_secret or None,
        server_metadata_url=config.issuer + DISCOVERY_PATH,
        client_kwargs={
            "scope": config.scopes,
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )
    metadata = client.load_server_metadata()
    if missing := [name for name in _ENDPOINTS if not metadata.get(name)]:
        raise ProviderFailed(f"The sign-in provider's discovery document has no {missing[0]}.")
    if str(metadata.get("issuer")).rstrip("/") != config.issuer:
        raise ProviderFailed(
            f"The sign-in provider calls itself {metadata.get('issuer')}, not {config.issuer}. "
            "An admin must correct HOOKBOARD_OIDC_ISSUER."
        )
    offered = metadata.get(_ALGORITHMS) or ["RS256"]
    metadata[_ALGORITHMS] = [name for name in offered if name != "none"] or ["RS256"]
    methods = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
    if config.client_secret and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except (requests.RequestException, AuthlibBaseError, JoseError) as error:
        logger.warning("Single sign-on failed: %r", error)
        raise ProviderFailed(_explanation(error)) from error


def _explanation(error: Exception) -> str:
    provider = f"The sign-in provider at {oidc_config().issuer}"
    if isinstance(error, requests.exceptions.SSLError):
        return f"{provider} has a certificate that Hookboard does not trust."
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"{provider} answered {error.response.url} with {error.response.status_code}."
    if isinstance(error, requests.JSONDecodeError):
        return f"{provider} did not answer with JSON."
    if isinstance(error, requests.RequestException):
        return f"{provider} cannot be reached. Try again in a moment."
    if getattr(error, "error", "") in ("invalid_client", "unauthorized_client"):
        return f"{provider} refused Hookboard's client ID or secret. Tell an admin."
    return f"{provider} gave an answer that Hookboard cannot accept ({error})."
