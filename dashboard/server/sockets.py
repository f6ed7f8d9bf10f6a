"""What all WebSockets share: reading the database, and sending frames."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import TypeVar, TypeVarTuple

from django.db import Error, connections

from dashboard.server.admission import Receive, Send
from sessions.base.database_threads import DatabaseThreads

Given = TypeVarTuple("Given")
Found = TypeVar("Found")

STALL_SECONDS = 15.0
"""A watcher that takes nothing for this long is dropped. It can come back with `after`."""


_threads = DatabaseThreads(4)


async def read(query: Callable[[*Given], Found], *given: *Given) -> Found:
    """Runs a query on a thread that keeps its connection, as sockets read many times a second."""

    def twice() -> Found:
        try:
            return query(*given)
        except Error:
            connections.close_all()  # The database may have restarted since the last read.
            return query(*given)

    return await _threads(twice)


async def _send_all(frames: AsyncIterator[str], send: Send) -> None:
    async for text in frames:
        try:
            async with asyncio.timeout(STALL_SECONDS):
                await send({"type": "websocket.send", "text": text})
        except OSError:  # Gone, or stalled: TimeoutError is one too.
            return


async def _until_closed(receive: Receive) -> None:
    while (await receive())["type"] != "websocket.disconnect":
        pass


async def stream(frames: AsyncIterator[str], receive: Receive, send: Send) -> None:
    """Accepts the socket, and sends the frames until either side ends."""
    async with asyncio.TaskGroup() as group:
        await send({"type": "websocket.accept"})
        sending = group.create_task(_send_all(frames, send))
        closing = group.create_task(_until_closed(receive))
        sending.add_done_callback(lambda _: closing.cancel())
        closing.add_done_callback(lambda _: sending.cancel())
