"""A proxy's thread, its accepting of connections, and the proxies that each session has open."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from sessions.isolation.folders import Folders
from sessions.isolation.proxy.streams import Stream

# Per listener, so that one command cannot use up the worker's descriptors. Others wait.
MAX_CONNECTIONS = 256

_Kind = TypeVar("_Kind", bound="ProxyServer")
_open: dict[str, list["ProxyServer"]] = {}
_lock = threading.RLock()


class ProxyServer:
    """Accepts connections on its own thread and event loop, so it never blocks the caller's."""

    def __init__(
        self, listener: socket.socket, serve: Callable[[socket.socket], Awaitable[None]]
    ) -> None:
        self._listener = listener
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(accept_all(listener, serve))
        self._stopped = threading.Event()
        threading.Thread(target=self._run, name="proxy", daemon=True).start()

    def _run(self) -> None:
        # Leaving the runner waits for name look-ups, which `close` need not.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._task]))
            self._stopped.set()

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has ended already.
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._stopped.wait()
        self._listener.close()


def close_with_session(folders: Folders, server: ProxyServer) -> None:
    with _lock:
        _open.setdefault(folders.id, []).append(server)


def open_once(folders: Folders, kind: type[_Kind], create: Callable[[], _Kind]) -> _Kind:
    with _lock:
        for server in _open.get(folders.id, []):
            if isinstance(server, kind):
                return server
        close_with_session(folders, created := create())
        return created


def close_proxies(folders: Folders) -> None:
    """Drops the connections of the session's proxies, and withdraws their open questions."""
    with _lock:
        servers = _open.pop(folders.id, [])
    for server in servers:
        server.close()


async def accept_all(
    listener: socket.socket, serve: Callable[[socket.socket], Awaitable[None]]
) -> None:
    """Serves each connection in a task of its own. Cancelling this ends them all."""
    listener.setblocking(False)
    room = asyncio.Semaphore(MAX_CONNECTIONS)
    tasks: set[asyncio.Future[None]] = set()
    try:
        while await room.acquire():
            await readable(listener)
            try:
                accepted, _ = listener.accept()
            except OSError:
                # The client has gone, or the worker is out of descriptors for now.
                room.release()
                await asyncio.sleep(0.05)
                continue
            accepted.setblocking(False)
            task = asyncio.ensure_future(serve(accepted))
            tasks.add(task)
            task.add_done_callback(tasks.discard)
            task.add_done_callback(lambda _: room.release())
    finally:
        await cancel_all(*tasks)


async def serve_client(
    accepted: socket.socket, serve: Callable[[Stream], Coroutine[Any, Any, None]]
) -> None:
    with contextlib.suppress(OSError, asyncio.IncompleteReadError):
        client = await Stream.of(accepted)
        try:
            await serve(client)
            await client.close()
        finally:
            client.abort()


async def readable(source: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(source, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(source)


async def cancel_all(*tasks: asyncio.Future[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
