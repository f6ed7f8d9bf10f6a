"""Both directions of a connection as one object, and the copying between two of them."""

import asyncio
import socket
from typing import Self

import h11

_CHUNK_BYTES = 256 * 1024


class Stream:
    """An asyncio reader and writer, with a way to put back bytes that were read too early."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self.writer = writer
        self._unread = b""

    @classmethod
    async def to(cls, address: str, port: int) -> Self:
        return cls(*await asyncio.open_connection(address, port, limit=_CHUNK_BYTES))

    @classmethod
    async def of(cls, accepted: socket.socket) -> Self:
        # asyncio skips this for some sockets, and a response's second part then waits 40 ms.
        accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return cls(*await asyncio.open_connection(sock=accepted, limit=_CHUNK_BYTES))

    async def read(self) -> bytes:
        data, self._unread = self._unread, b""
        return data or await self._reader.read(_CHUNK_BYTES)

    async def read_exactly(self, count: int) -> bytes:
        data, self._unread = self._unread[:count], self._unread[count:]
        return data + await self._reader.readexactly(count - len(data))

    def unread(self, data: bytes) -> None:
        self._unread = data + self._unread

    async def send(self, data: bytes | None) -> None:
        if data:
            self.writer.write(data)
            await self.writer.drain()

    async def close(self) -> None:
        """Returns once all that was sent has left."""
        self.writer.close()
        await self.writer.wait_closed()

    def abort(self) -> None:
        self.writer.transport.abort()


async def next_event(http: h11.Connection, stream: Stream) -> object:
    while (event := http.next_event()) is h11.NEED_DATA:
        http.receive_data(await stream.read())
    return event


async def splice(client: Stream, server: Stream) -> None:
    """Copies each way until both have ended, or one fails."""
    copies = [asyncio.create_task(_copy(*pair)) for pair in ((client, server), (server, client))]
    try:
        await asyncio.gather(*copies)
        await server.close()
    finally:
        for copy in copies:
            copy.cancel()


async def _copy(source: Stream, sink: Stream) -> None:
    while data := await source.read():
        await sink.send(data)
    if sink.writer.can_write_eof():
        sink.writer.write_eof()
    else:
        sink.writer.close()
