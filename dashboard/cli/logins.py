"""Which server this machine's sessions are recorded on, and with which token. No Django."""

from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from dashboard.installation import variable
from hooks_registry.errors import HookboardError


def config_dir() -> Path:
    """The person's logins and consents. Their agent may neither read nor write here."""
    return Path(platformdirs.user_config_dir("hookboard")).resolve()


def find_login(url: str) -> tuple[str, str]:
    """The server's address and the token for it. `url` is empty if none was given."""
    url = (url.strip() or variable("HOOKBOARD_URL")).rstrip("/")
    if not url:
        raise HookboardError("Name the server with --url, or in HOOKBOARD_URL.")
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise HookboardError(f"{url} is no address. Write one such as https://hookboard.example.")
    if not (token := variable("HOOKBOARD_TOKEN")):
        raise HookboardError(f"Set HOOKBOARD_TOKEN to a token for {url}.")
    if not (token.isascii() and token.isprintable()):
        raise HookboardError("HOOKBOARD_TOKEN holds characters that no token has.")
    return url, token
