"""Serving a SOCKS5 client (RFC 1928): CONNECT only, with no sign-in."""

from ipaddress import IPv4Address, IPv6Address

import h11

from hooks_registry.analysis.hosts import canonical_host
from sessions.isolation.proxy.http import Connector
from sessions.isolation.proxy.outbound import Refused, Target
from sessions.isolation.proxy.streams import Stream, splice

VERSION = b"\x05"
_CONNECT = 1
_IPV4, _NAME, _IPV6 = 1, 3, 4
_SUCCEEDED, _NOT_ALLOWED, _UNREACHABLE, _BAD_COMMAND, _BAD_ADDRESS = 0, 2, 4, 7, 8


async def serve_socks(client: Stream, connect: Connector) -> None:
    _, count = await client.read_exactly(2)
    if 0 not in await client.read_exactly(count):
        return await client.send(VERSION + b"\xff")
    await client.send(VERSION + b"\x00")
    _, command, _, kind = await client.read_exactly(4)
    host = await _read_host(client, kind)
    port = int.from_bytes(await client.read_exactly(2))
    if host is None or command != _CONNECT:
        return await _reply(client, _BAD_COMMAND if host else _BAD_ADDRESS)
    try:
        server = (await connect(Target(host, port))).stream
    except (Refused, OSError, h11.ProtocolError) as error:
        return await _reply(client, _NOT_ALLOWED if isinstance(error, Refused) else _UNREACHABLE)
    try:
        await _reply(client, _SUCCEEDED)
        await splice(client, server)
    finally:
        server.abort()


async def _read_host(client: Stream, kind: int) -> str | None:
    if kind == _IPV4:
        return str(IPv4Address(await client.read_exactly(4)))
    if kind == _IPV6:
        return f"[{IPv6Address(await client.read_exactly(16))}]"
    if kind != _NAME:
        return None
    [length] = await client.read_exactly(1)
    name = (await client.read_exactly(length)).decode(errors="replace")
    return canonical_host(f"[{name.strip('[]')}]" if ":" in name else name)


async def _reply(client: Stream, code: int) -> None:
    await client.send(VERSION + bytes([code, 0, _IPV4]) + bytes(6))
