"""The routes of `hookboard login` and `hookboard logout`."""

from typing import Any

from django.http import HttpRequest
from ninja import Router

from dashboard.accounts.models import Scope
from dashboard.accounts.people_views import link_url
from dashboard.accounts.services import revoke_token
from dashboard.terminal import logins
from dashboard.terminal.api import same_version
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Conflict
from sessions.agent.remote.login_wire import LoginRequest, LoginSecret, LoginStarted, LoginState

router = Router(tags=["Terminal sessions"])
_NO_TOKEN: dict[str, Any] = {"security": []}


@router.post("/terminal/logins", response=LoginStarted, auth=same_version, openapi_extra=_NO_TOKEN)
def start_login(request: HttpRequest, body: LoginRequest) -> LoginStarted:
    """The person types the `code` at /device."""
    address, site = (request.META.get("REMOTE_ADDR") or "")[:64], link_url(request, "/")
    return logins.start_login(machine=body.machine, address=address, site=site)


@router.post("/terminal/logins/collect", response=LoginState, openapi_extra=_NO_TOKEN)
def collect_login(request: HttpRequest, body: LoginSecret) -> LoginState:
    """Poll it while the `state` is `waiting`."""
    return logins.collect_login(secret=body.secret)


@router.post("/terminal/logins/cancel", response={204: None}, openapi_extra=_NO_TOKEN)
def cancel_login(request: HttpRequest, body: LoginSecret) -> None:
    logins.cancel_login(secret=body.secret)


@router.post("/terminal/logout", response={204: None})
def log_out(request: SignedInRequest) -> None:
    """Revokes the terminal token that sends it, whatever the client's version."""
    token = getattr(request, "api_token", None)
    if token is None or token.scope != Scope.TERMINAL:
        raise Conflict("Only a token for terminal sessions can log out. Revoke others at /tokens.")
    revoke_token(token_id=token.pk, author=request.user)
