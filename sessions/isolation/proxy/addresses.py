"""Which addresses are local or private, and which hosts go through the company's proxy.

Nothing here looks a name up.
"""

import base64
import contextlib
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import unquote, urlsplit

IPAddress = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")


def literal_address(host: str) -> IPAddress | None:
    """The address that `host` spells, in any form such as 127.1, or that it means by convention."""
    name = host.lower().strip("[]").rstrip(".")
    try:
        return ip_address(socket.getaddrinfo(name, None, flags=socket.AI_NUMERICHOST)[0][4][0])
    except (OSError, ValueError):
        return ip_address("127.0.0.1") if f".{name}".endswith(".localhost") else None


def is_local(address: IPAddress) -> bool:
    """Whether it leads to this machine, or to its link, where a cloud serves its credentials."""
    address = _unwrapped(address)
    return address.is_loopback or address.is_unspecified or address.is_link_local


def is_private(address: IPAddress) -> bool:
    """Whether it is anything but an address of one host on the internet."""
    address = _unwrapped(address)
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return not address.is_global or address.is_multicast or address.is_reserved or site_local


def _unwrapped(address: IPAddress) -> IPAddress:
    """The IPv4 address that an IPv6 one stands for."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


@dataclass(frozen=True)
class CompanyProxy:
    """The upstream proxy that HTTP_PROXY or HTTPS_PROXY names."""

    host: str
    port: int
    tls: bool
    headers: list[tuple[bytes, bytes]] = field(repr=False)


def company_proxy(
    environ: Mapping[str, str], host: str, port: int, *, plain: bool
) -> CompanyProxy | None:
    """The proxy for a host, if any. Only a `plain` http:// request ignores HTTPS_PROXY."""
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
