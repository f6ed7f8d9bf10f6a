"""The company's proxy that the usual variables name for a host, if any."""

import base64
import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_network
from urllib.parse import unquote, urlsplit

from sessions.isolation.proxy.addresses import literal_address


@dataclass(frozen=True)
class CompanyProxy:
    host: str
    port: int
    tls: bool
    headers: list[tuple[bytes, bytes]] = field(repr=False)


def company_proxy(
    environ: Mapping[str, str], host: str, port: int, *, plain: bool
) -> CompanyProxy | None:
    """`plain` is for an http:// request. Anything else prefers HTTPS_PROXY."""
    names = ("http_proxy", "HTTP_PROXY")
    names_in_order = names if plain else ("https_proxy", "HTTPS_PROXY", *names)
    value = next(filter(None, map(environ.get, names_in_order)), None)
    if value is None or _is_direct(environ, host, port):
        return None
    try:
        url = urlsplit(value if "://" in value else f"http://{value}")
        own_port = url.port or {"http": 80, "https": 443}[url.scheme]
    except (ValueError, KeyError):
        url = None
    if url is None or not url.hostname or url.scheme not in ("http", "https"):
        # The value may hold a password, so it is not shown.
        raise OSError("the worker's proxy variable is not an http or https URL")
    login = f"{unquote(url.username or '')}:{unquote(url.password or '')}"
    headers = [(b"proxy-authorization", basic(login))] if url.username else []
    return CompanyProxy(url.hostname, own_port, url.scheme == "https", headers)


def basic(login: str) -> bytes:
    return b"Basic " + base64.b64encode(login.encode())


def _is_direct(environ: Mapping[str, str], host: str, port: int) -> bool:
    address = literal_address(host)
    if address is not None and address.is_loopback:
        return True
    listed = f"{environ.get('no_proxy', '')},{environ.get('NO_PROXY', '')}"
    for entry in re.findall(r"[^\s,]+", listed.lower()):
        name = entry.removesuffix(f":{port}")
        if entry == "*" or f".{host}".endswith(f".{name.lstrip('*.')}"):
            return True
        with contextlib.suppress(ValueError):
            if address is not None and address in ip_network(entry.strip("[]"), strict=False):
                return True
    return False
