"""The only way out of a session's boxes, each of which has a network namespace of its own.

A box connects to `Folders.proxy`, and sends one byte with a listening TCP socket attached: `a` if
new hosts may be asked about, `n` if not. The proxy serves that socket until this connection, the
channel, closes. It reports each refusal as a line on the channel before it answers the client.
"""

import asyncio
import contextlib
import os
import select
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from hooks_registry.analysis.hosts import is_listed, without_port
from sessions.isolation.folders import Folders
from sessions.isolation.proxy import socks
from sessions.isolation.proxy.addresses import is_local
from sessions.isolation.proxy.base_server import (
    ProxyServer,
    accept_all,
    cancel_all,
    open_once,
    readable,
    serve_client,
)
from sessions.isolation.proxy.http import serve_http
from sessions.isolation.proxy.outbound import Connection, Outbound, Refused, Target
from sessions.isolation.proxy.streams import Stream

_Questions = dict[str, asyncio.Future[bool]]


class BoxProxy(ProxyServer):
    """An HTTP and SOCKS5 proxy that lets a session's commands reach only allowed hosts."""

    def __init__(
        self, folders: Folders, domains: Sequence[str], environ: Mapping[str, str]
    ) -> None:
        self.ask: Callable[[str], Awaitable[bool]] | None = None
        """Whether an unlisted host may be reached. It is awaited on the proxy's own loop."""
        self._path = folders.proxy
        self._domains = list(domains)
        self._approved: set[str] = set()
        self._outbound = Outbound(environ)
        super().__init__(self._listen(), self._serve_box)

    def _listen(self) -> socket.socket:
        self._path.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        # A socket's path is limited to 108 bytes, and the folder's may be longer.
        folder = os.open(self._path.parent, os.O_RDONLY | os.O_DIRECTORY)
        try:
            listener.bind(f"/proc/self/fd/{folder}/{self._path.name}")
        finally:
            os.close(folder)
        listener.listen()
        return listener

    def close(self) -> None:
        super().close()
        self._path.unlink(missing_ok=True)

    async def _serve_box(self, channel: socket.socket) -> None:
        with channel, contextlib.suppress(OSError):
            await readable(channel)
            kind, attached, _, _ = socket.recv_fds(channel, 1, 1)
            if not attached:
                return
            questions: _Questions = {}
            serve = partial(self._serve, channel, questions if kind == b"a" else None)
            with socket.socket(fileno=attached[0]) as listener:
                listener.set_inheritable(False)
                accepting = asyncio.create_task(
                    accept_all(listener, partial(serve_client, serve=serve))
                )
                try:
                    while await asyncio.get_running_loop().sock_recv(channel, 4096):
                        pass
                finally:
                    await cancel_all(accepting, *questions.values())

    async def _serve(
        self, channel: socket.socket, questions: _Questions | None, client: Stream
    ) -> None:
        async def connect(target: Target) -> Connection:
            try:
                return await self._connect(target, questions, client)
            except Refused as refusal:
                # A box that has stopped reading loses lines, and holds nothing up.
                with contextlib.suppress(OSError):
                    channel.send(f"deny network-outbound {target} ({refusal})\n".encode())
                raise

        first = await client.read()
        client.unread(first)
        serve = socks.serve_socks if first.startswith(socks.VERSION) else serve_http
        await serve(client, connect)

    async def _connect(
        self, target: Target, questions: _Questions | None, client: Stream
    ) -> Connection:
        host = target.host
        bare = map(without_port, self._domains)
        listed = [
            name
            for name, entry in zip(bare, self._domains, strict=True)
            if entry in (name, f"{name}:{target.port}")
        ]
        if host in listed:
            return await self._outbound.connect(target)
        if not is_listed(host, listed):
            if questions is None or self.ask is None:
                raise Refused("host is not on the allow list")
            if host not in self._approved:
                await self._await_approval(host, questions)
                if _has_left(client):
                    # The agent is told to run its command again, so this request must not go out.
                    raise ConnectionAbortedError("the client has stopped waiting")
        return await self._outbound.connect(target, forbidden=is_local)

    async def _await_approval(self, host: str, questions: _Questions) -> None:
        """Requests to one host share a question, which stays open if they give up."""
        assert self.ask is not None
        if host not in questions or questions[host].done():
            questions[host] = asyncio.ensure_future(self.ask(host))
        if not await asyncio.shield(questions[host]):
            # These words tell hooks_registry.record.refusals that the denial is already on record.
            raise Refused("user denied")
        self._approved.add(host)


def open_box_proxy(
    folders: Folders, *, domains: Sequence[str], environ: Mapping[str, str]
) -> BoxProxy:
    """The session's proxy. Only the first call's `domains` and `environ` count."""
    return open_once(folders, BoxProxy, lambda: BoxProxy(folders, domains, environ))


def _has_left(client: Stream) -> bool:
    if client.writer.is_closing():
        return True
    watch = select.poll()
    watch.register(client.writer.get_extra_info("socket"), select.POLLRDHUP)
    return bool(watch.poll(0))
