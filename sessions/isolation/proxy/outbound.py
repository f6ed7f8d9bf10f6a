"""Connecting to a host: at an address that was checked, or through the company's proxy."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_address
from typing import Literal

import h11

from sessions.isolation.credentials import CA_BUNDLES
from sessions.isolation.proxy.addresses import (
    CompanyProxy,
    IPAddress,
    company_proxy,
    literal_address,
)
from sessions.isolation.proxy.streams import Stream, next_event

# How long one of a host's addresses may stay silent before the next is tried as well.
_HEAD_START_SECONDS = 0.25


class Refused(Exception):
    """The client may not reach the host. The message says why."""


@dataclass(frozen=True)
class Target:
    """The host and port that a proxy's client asks for."""

    host: str
    """Canonical, with brackets around an IPv6 address."""
    port: int
    scheme: Literal["tunnel", "http", "https"] = "tunnel"

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Connection:
    stream: Stream
    via: CompanyProxy | None = None
    """The proxy at the other end, if it takes the request itself rather than a tunnel."""


class Outbound:
    """Opens a proxy's connections to other hosts."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = dict(environ)

    async def connect(
        self, target: Target, forbidden: Callable[[IPAddress], bool] | None = None
    ) -> Connection:
        """Raises `Refused` if the host has a `forbidden` address, and OSError if it is away."""
        via = company_proxy(self._environ, target.host, target.port, plain=target.scheme == "http")
        name = target.host.strip("[]")
        if via is None:
            addresses = await _resolve(name)
        else:
            # The company's proxy resolves the name, so only what it spells can be checked.
            addresses = list(filter(None, [literal_address(name)]))
        if forbidden and (bad := next(filter(forbidden, addresses), None)):
            raise Refused(f"host has the non-public address {bad}")
        if via is None:
            stream = await _open(addresses, target.port)
        else:
            stream = await _open(await _resolve(via.host), via.port)
        try:
            if via and via.tls:
                await stream.writer.start_tls(self._tls, server_hostname=via.host)
            if via and target.scheme == "tunnel":
                await _open_tunnel(stream, target, via)
            elif not via and target.scheme == "https":
                await stream.writer.start_tls(self._tls, server_hostname=name)
        except BaseException:
            stream.abort()
            raise
        return Connection(stream, via)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        for name in set(CA_BUNDLES) & set(self._environ):
            with contextlib.suppress(OSError):
                where = "capath" if name == "SSL_CERT_DIR" else "cafile"
                context.load_verify_locations(**{where: self._environ[name]})
        return context


async def _resolve(name: str) -> list[IPAddress]:
    # As bytes, since the codec for names raises its own error on a long label.
    found = await asyncio.get_running_loop().getaddrinfo(
        name.encode(), None, type=socket.SOCK_STREAM
    )
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


async def _open(addresses: Sequence[IPAddress], port: int) -> Stream:
    """Connect to the first address that answers, so a broken IPv6 route costs only a moment."""
    waiting = list(addresses)
    trying: set[asyncio.Task[Stream]] = set()
    try:
        while True:
            if waiting:
                trying.add(asyncio.create_task(Stream.to(str(waiting.pop(0)), port)))
            patience = _HEAD_START_SECONDS if waiting else None
            done, _ = await asyncio.wait(trying, timeout=patience, return_when="FIRST_COMPLETED")
            for attempt in done:
                trying.remove(attempt)
                if attempt.exception() is None or not (waiting or trying):
                    return attempt.result()
    finally:
        for attempt in trying:
            if not attempt.cancel() and attempt.exception() is None:
                attempt.result().abort()


async def _open_tunnel(stream: Stream, target: Target, via: CompanyProxy) -> None:
    http, where = h11.Connection(h11.CLIENT), str(target).encode()
    request = h11.Request(method="CONNECT", target=where, headers=[(b"host", where), *via.headers])
    await stream.send(http.send(request))
    while not isinstance(answer := await next_event(http, stream), h11.Response):
        pass
    if answer.status_code >= 300:
        raise OSError(f"the company's proxy answered {answer.status_code}")
    stream.unread(http.trailing_data[0])
