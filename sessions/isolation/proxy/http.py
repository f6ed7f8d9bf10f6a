"""Serving an HTTP proxy's client: tunnels, and plain requests, each of which is judged."""

import asyncio
import contextlib
import hmac
import re
from collections.abc import Awaitable, Callable
from http import HTTPStatus

import h11

from hooks_registry.analysis.hosts import url_host
from sessions.isolation.proxy.outbound import Connection, Refused, Target
from sessions.isolation.proxy.streams import Stream, next_event, splice

Connector = Callable[[Target], Awaitable[Connection]]
Headers = list[tuple[bytes, bytes]]

_URL = re.compile(r"(?i)(https?)://([^/?#]*?(?::(\d{1,5}))?)([/?].*)?")
_OF_ONE_HOP = {b"connection", b"keep-alive", b"proxy-authorization", b"proxy-connection"}
_MAX_HEAD_BYTES = 256 * 1024


async def serve_http(client: Stream, connect: Connector, authorization: bytes = b"") -> None:
    """With `authorization`, each request must bring it as its Proxy-Authorization."""
    http = h11.Connection(h11.SERVER, _MAX_HEAD_BYTES)
    try:
        while isinstance(request := await next_event(http, client), h11.Request):
            given = dict(request.headers).get(b"proxy-authorization", b"")
            if authorization and not hmac.compare_digest(given, authorization):
                return await _fail(http, client, 407, "This proxy needs its token.")
            await _serve_request(http, client, request, connect)
            if (http.our_state, http.their_state) != (h11.DONE, h11.DONE):
                return None
            http.start_next_cycle()
    except h11.RemoteProtocolError as error:
        await _fail(http, client, 400, f"The proxy cannot read this request: {error}.")


async def _serve_request(
    http: h11.Connection, client: Stream, request: h11.Request, connect: Connector
) -> None:
    tunnel = request.method == b"CONNECT"
    url = "https://" * tunnel + request.target.decode()
    parts, host = _URL.fullmatch(url), url_host(url)
    if parts is None or host is None or int(parts[3] or 0) > 65535:
        raise h11.RemoteProtocolError("it names no http or https host")
    secure = parts[1].lower() == "https"
    port = int(parts[3] or (443 if secure else 80))
    target = Target(host, port, "tunnel" if tunnel else "https" if secure else "http")
    server = None
    try:
        server = await connect(target)
        if tunnel:
            await _switch(http, client, b"HTTP/1.1 200 OK\r\n\r\n", server.stream)
            return
        # Both are written anew, so that the next hop reads the very host that was judged.
        authority = str(target) if parts[3] else host
        path = "/" + (parts[4] or "").removeprefix("/")
        onward = h11.Request(
            method=request.method,
            target=f"{target.scheme}://{authority}{path}" if server.via else path,
            headers=[
                (b"Host", authority.encode()),
                *_passed_on(request),
                *(server.via.headers if server.via else []),
            ],
        )
        await _exchange(http, client, onward, server.stream)
    except Refused as refusal:
        await _fail(http, client, 403, f"Hookboard refused the connection to {target}: {refusal}.")
    except (OSError, h11.ProtocolError) as error:
        await _fail(http, client, 502, f"Hookboard's proxy could not reach {target}: {error}")
    finally:
        if server is not None:
            server.stream.abort()


async def _exchange(
    http: h11.Connection, client: Stream, request: h11.Request, server: Stream
) -> None:
    onward = h11.Connection(h11.CLIENT, _MAX_HEAD_BYTES)
    await server.send(onward.send(request))

    async def upload() -> None:
        # A server may answer, and hang up, before it has the whole body.
        with contextlib.suppress(OSError, h11.ProtocolError):
            while onward.our_state is h11.SEND_BODY:
                try:
                    event = await next_event(http, client)
                except (OSError, h11.ProtocolError):
                    server.abort()
                    return
                assert isinstance(event, h11.Data | h11.EndOfMessage)
                await server.send(onward.send(event))

    uploading = asyncio.create_task(upload())
    try:
        while http.our_state in (h11.SEND_RESPONSE, h11.SEND_BODY):
            event = await next_event(onward, server)
            if isinstance(event, h11.Response | h11.InformationalResponse):
                event = type(event)(
                    status_code=event.status_code, reason=event.reason, headers=_passed_on(event)
                )
            assert isinstance(event, h11.Event)
            await client.send(http.send(event))
        if http.our_state is h11.SWITCHED_PROTOCOL:
            await uploading
            server.unread(onward.trailing_data[0])
            await _switch(http, client, b"", server)
    finally:
        uploading.cancel()


async def _switch(http: h11.Connection, client: Stream, answer: bytes, server: Stream) -> None:
    """From here on, the connection no longer carries HTTP that the proxy reads."""
    client.unread(http.trailing_data[0])
    with contextlib.suppress(OSError):
        await client.send(answer)
        await splice(client, server)


def _passed_on(message: h11.Request | h11.Response | h11.InformationalResponse) -> Headers:
    names = dict(message.headers)
    dropped = {b"host", *_OF_ONE_HOP}
    if b"transfer-encoding" in names:
        # With both, the next hop could find a second request in the body.
        dropped.add(b"content-length")
    kept = [pair for pair in message.headers.raw_items() if pair[0].lower() not in dropped]
    return [*kept, (b"Connection", b"Upgrade")] if b"upgrade" in names else kept


async def _fail(http: h11.Connection, client: Stream, status: int, text: str) -> None:
    if http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
        return
    body = f"{text}\n".encode()
    head = [
        f"HTTP/1.1 {status} {HTTPStatus(status).phrase}",
        *(['Proxy-Authenticate: Basic realm="Hookboard"'] if status == 407 else []),
        "Content-Type: text/plain; charset=utf-8",
        f"Content-Length: {len(body)}",
        "Connection: close",
    ]
    await client.send("\r\n".join([*head, "", ""]).encode() + body)
