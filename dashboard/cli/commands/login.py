"""`hookboard login` and `hookboard logout`. No Django."""

import os
import socket
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from dashboard.cli import logins
from dashboard.cli.event_lines import harmless
from dashboard.installation import variable
from hooks_registry.errors import HookboardError
from sessions.agent.remote import wire
from sessions.agent.remote.address import is_local, require_encryption, server_address
from sessions.agent.remote.client import ServerAway
from sessions.agent.remote.login_wire import LoginStarted, LoginState

T = TypeVar("T", bound=BaseModel)
_POLL_SECONDS = 1


def run(*, url: str, no_browser: bool) -> int:
    try:
        _log_in(server_address(url), no_browser=no_browser)
    except HookboardError as error:
        logins.tell(str(error))
        return 1
    return 0


def logout(*, url: str) -> int:
    try:
        url = logins.choose_server(url)
        if not (token := logins.stored_token(url)):
            raise HookboardError(f"This machine is not signed in to {url}.")
        logins.forget_token(url)
        _revoke(url, token)
    except HookboardError as error:
        logins.tell(str(error))
        return 1
    print(f"Signed out of {url}. The token is revoked.")
    return 0


def _log_in(url: str, *, no_browser: bool) -> None:
    require_encryption(url)
    logins.make_logins_folder()
    started = _ask(url, "/logins", {"machine": socket.gethostname()[:255]}, LoginStarted)
    try:
        page = f"{server_address(started.site)}/device"
        print(f"Open {page} in a browser on any device, and type this code:\n")
        print(f"    {harmless(started.code)}\n")
        print(f"Waiting for up to {started.seconds // 60} minutes. Ctrl-C cancels.", flush=True)
        if not no_browser and _has_browser():
            # Some launchers return only when the browser is closed.
            threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
        answer = _wait(url, started)
    except KeyboardInterrupt:
        with suppress(ServerAway):
            _post(url, "/logins/cancel", {"secret": started.secret})
        logins.tell("The login was cancelled.")
        raise
    earlier = ""
    with suppress(HookboardError):  # A new login is the remedy for a damaged one.
        earlier = logins.stored_token(url)
    logins.store_token(url, answer.token)
    print(f"Signed in to {url} as {harmless(answer.person)}, until {answer.expires_at:%Y-%m-%d}.")
    if earlier:
        try:
            _revoke(url, earlier)
            print("This replaces the earlier login. Restart any session that was using it.")
        except HookboardError as error:
            logins.tell(str(error))
    print(f"Start a session with: hookboard claude --spec NAME --url {url}")
    if variable("HOOKBOARD_TOKEN"):
        logins.tell("HOOKBOARD_TOKEN is set, and is used in place of this login. Unset it.")


def _has_browser() -> bool:
    """With no desktop, Python would start a text browser over the code."""
    if variable("BROWSER"):
        return True
    desktop = sys.platform == "darwin" or variable("DISPLAY") or variable("WAYLAND_DISPLAY")
    return bool(desktop) and "SSH_CONNECTION" not in os.environ


def _wait(url: str, started: LoginStarted) -> LoginState:
    deadline = time.time() + started.seconds
    while True:
        time.sleep(_POLL_SECONDS)
        try:
            answer = _ask(url, "/logins/collect", {"secret": started.secret}, LoginState)
        except ServerAway:
            if time.time() > deadline:
                raise
            continue
        if answer.state == "approved":
            return answer
        if answer.state == "denied":
            raise HookboardError("The login was denied in the browser.")
        if answer.state == "expired":
            raise HookboardError("The code has expired. Run `hookboard login` again.")


def _revoke(url: str, token: str) -> None:
    with suppress(ServerAway):
        # A token that the server does not know is dead already.
        if _post(url, "/logout", {}, Authorization=f"Bearer {token}").status_code in (204, 401):
            return
    raise HookboardError(
        f"The token ending in {token[-4:]} is gone from this machine, but the server did not "
        f"revoke it. Do that at {url}/account."
    )


def _post(url: str, path: str, body: dict[str, str], **headers: str) -> httpx.Response:
    try:
        response = httpx.post(
            url + wire.PREFIX + path,
            json=body,
            headers={wire.VERSION_HEADER: wire.VERSION, **headers},
            timeout=10,
            trust_env=not is_local(url),  # A proxy would get the token unencrypted.
        )
    except httpx.HTTPError as error:
        raise ServerAway(f"{url} did not answer ({str(error) or type(error).__name__}).") from None
    if response.is_server_error:
        raise ServerAway(f"{url} did not answer (status {response.status_code}).")
    return response


class _Refusal(BaseModel):
    detail: str


def _ask(url: str, path: str, body: dict[str, str], answer: type[T]) -> T:
    response = _post(url, path, body)
    if response.next_request:
        moved = server_address(str(response.next_request.url))
        raise HookboardError(f"{url} redirects to {moved}. If that is Hookboard, log in there.")
    with suppress(ValidationError):
        if response.is_success:
            return answer.model_validate_json(response.content)
        detail = _Refusal.model_validate_json(response.content).detail
        # A release with no logins asks for a token on every route.
        if response.status_code not in (401, 404):
            raise HookboardError(detail)
    raise HookboardError(
        f"{url} did not answer as Hookboard {wire.VERSION} does (status {response.status_code}). "
        "Check the address. If it is right, the server may run an older version, with no logins."
    )
