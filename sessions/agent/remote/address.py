"""A server's address as people type or paste it, and whether a token may be sent there."""

import ipaddress
import os
import re
from urllib.parse import urlsplit

from hooks_registry.errors import HookboardError

ALLOW_HTTP = "HOOKBOARD_ALLOW_HTTP"
_PORTS = {"http": 80, "https": 443}


def server_address(typed: str) -> str:
    """The origin alone, since a server has no path: the link to any of its pages will do."""
    text = typed.strip().strip("\ufeff<>\"'`").rstrip(".,")
    has_scheme = "://" in text
    try:
        parts = urlsplit(text if has_scheme else f"//{text}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        host, port = "", None
    if host and "@" in parts.netloc:
        raise HookboardError("Give the server's address without a name or password in it.")
    if not re.fullmatch(r"[\w.:-]+", host) or port == 0 or parts.scheme not in ("", *_PORTS):
        raise HookboardError(f"{text} is no address. Write one such as https://hookboard.example.")
    scheme = parts.scheme or ("http" if _is_loopback(host) else "https")
    origin = f"{scheme}://[{host}]" if ":" in host else f"{scheme}://{host}"
    return origin if port in (None, _PORTS[scheme]) else f"{origin}:{port}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_local(url: str) -> bool:
    return _is_loopback(urlsplit(url).hostname or "")


def is_unencrypted(url: str) -> bool:
    return urlsplit(url).scheme == "http" and not is_local(url)


def require_encryption(url: str) -> None:
    if is_unencrypted(url) and os.environ.get(ALLOW_HTTP, "").strip() != "1":
        raise HookboardError(
            f"{url} is not encrypted, so anyone on the way could read your token and change your "
            f"hooks. Use https, or an SSH tunnel. If you trust the network, set {ALLOW_HTTP}=1."
        )
