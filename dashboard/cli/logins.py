"""Which server this machine's sessions are recorded on, and with which token. No Django."""

import os
import sys
from pathlib import Path
from tempfile import mkstemp
from urllib.parse import quote, unquote

from dashboard.cli.event_lines import harmless
from dashboard.installation import config_dir, make_private_folder, variable
from hooks_registry.errors import HookboardError
from sessions.agent.remote.address import require_encryption, server_address


def _file(url: str) -> Path:
    """One for each server, so that two logins at once cannot overwrite each other."""
    return config_dir() / "logins" / quote(url, safe="")


def make_logins_folder() -> Path:
    try:
        return make_private_folder(make_private_folder(config_dir()) / "logins")
    except OSError as error:
        raise HookboardError(f"Cannot keep a login in {config_dir()} ({error.strerror}).") from None


def stored_token(url: str) -> str:
    """Empty if this machine is not signed in there."""
    try:
        return _checked(_file(url).read_text(encoding="utf-8-sig", errors="replace"), _file(url))
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise HookboardError(f"Cannot read {_file(url)} ({error.strerror}).") from None


def store_token(url: str, token: str) -> None:
    try:
        descriptor, draft = mkstemp(dir=make_logins_folder())  # Its mode is 0600 from the start.
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(token)
        os.replace(draft, _file(url))
    except OSError as error:
        raise HookboardError(f"Cannot write {_file(url)} ({error.strerror}).") from None


def forget_token(url: str) -> None:
    _file(url).unlink(missing_ok=True)


def choose_server(url: str) -> str:
    """The one named, else the only one signed in to. A guess could record on the wrong one."""
    if named := url.strip() or variable("HOOKBOARD_URL"):
        return server_address(named)
    known = sorted(unquote(file.name) for file in (config_dir() / "logins").glob("http*"))
    if len(known) > 1:
        raise HookboardError(f"Name the server. You are signed in to {' and '.join(known)}.")
    if not known:
        raise HookboardError("This machine is signed in nowhere. Run `hookboard login URL`.")
    return known[0]


def find_login(url: str) -> tuple[str, str]:
    """The server's address and the token for it. `url` is empty if none was given."""
    if token := _checked(variable("HOOKBOARD_TOKEN"), "HOOKBOARD_TOKEN"):
        if not (url.strip() or variable("HOOKBOARD_URL")):
            raise HookboardError(
                "Name the server that HOOKBOARD_TOKEN is for, with --url or in HOOKBOARD_URL. "
                "Or unset it, to use `hookboard login`."
            )
        require_encryption(url := choose_server(url))
        if token.startswith("hb_"):  # A token for terminal sessions starts with hbt_.
            tell(
                "HOOKBOARD_TOKEN can do all that you can, and a script of the agent's could find "
                "it. Use `hookboard login`, or make a token for terminal sessions only at "
                f"{url}/account."
            )
        return url, token
    if not (token := stored_token(url := choose_server(url))):
        raise HookboardError(f"Run `hookboard login {url}`, or set HOOKBOARD_TOKEN.")
    return url, token


def _checked(token: str, source: object) -> str:
    token = token.strip().removeprefix("Bearer ")
    if not (token.isascii() and token.isprintable()):
        raise HookboardError(f"{source} holds characters that no token has.")
    return token


def tell(line: str) -> None:
    print(f"hookboard: {harmless(line)}", file=sys.stderr, flush=True)
