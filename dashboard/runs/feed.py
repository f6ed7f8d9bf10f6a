"""One watcher's view of a run: stored events in order and once each, transient frames between.

The database is the source of truth. Redis broadcasts only cut the delay, so any may be lost.
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple
from uuid import UUID

from channels.layers import get_channel_layer

from dashboard.server.sockets import read
from sessions.record.broadcast import group_name
from sessions.runs.transcript import list_events

logger = logging.getLogger(__name__)

POLL_SECONDS = 2.0
_REDIS_SECONDS = 2
_BACKLOG = 500
_BATCH = 100


class Frame(NamedTuple):
    seq: int | None
    """None for a transient frame."""
    text: str


def _stored(run_id: UUID, after: int) -> list[Frame]:
    rows = list_events(run_id=run_id, after=after).order_by("seq")[:_BATCH]
    return [Frame(row.seq, json.dumps(row.frame())) for row in rows]


class Feed:
    """A run's frames for one WebSocket, from Redis broadcasts and from polling the database."""

    def __init__(self, run_id: UUID, after: int) -> None:
        self.run_id = run_id
        self.after = after
        """The `seq` of the last event that was yielded."""
        self._announced: asyncio.Queue[Frame] = asyncio.Queue(_BACKLOG)

    @asynccontextmanager
    async def subscribed(self) -> AsyncIterator[None]:
        tried = asyncio.Event()
        listening = asyncio.create_task(self._listen(tried))
        try:
            await tried.wait()
            yield
        finally:
            listening.cancel()
            await asyncio.wait([listening])

    async def batches(self) -> AsyncIterator[list[Frame]]:
        """Whatever is ready, in order. A poll that finds nothing gives an empty batch."""
        clock = asyncio.get_running_loop().time
        while True:
            stored = await read(_stored, self.run_id, self.after)
            self.after = (stored and stored[-1].seq) or self.after  # Retention leaves gaps.
            yield stored
            if len(stored) == _BATCH:
                continue
            next_poll, has_gap = clock() + POLL_SECONDS, False
            while not has_gap and clock() < next_poll:
                try:
                    async with asyncio.timeout_at(next_poll):
                        first = await self._announced.get()
                except TimeoutError:
                    break
                ready, has_gap = self._in_turn(first)
                if ready:
                    yield ready

    def _in_turn(self, first: Frame) -> tuple[list[Frame], bool]:
        """The announced frames that can go out now, and whether an event is missing after them."""
        waiting = min(self._announced.qsize(), _BATCH)
        ready: list[Frame] = []
        for frame in [first, *(self._announced.get_nowait() for _ in range(waiting))]:
            if frame.seq is None:
                ready.append(frame)
            elif frame.seq == self.after + 1:
                self.after = frame.seq
                ready.append(frame)
            elif frame.seq > self.after:
                return ready, True
            else:
                # The database was quicker, so the text that led up to this event is out already.
                ready = [each for each in ready if each.seq is not None]
        return ready, False

    async def _listen(self, tried: asyncio.Event) -> None:
        layer: Any = get_channel_layer()
        group, channel = group_name(self.run_id), None
        try:
            while True:
                try:
                    async with asyncio.timeout(_REDIS_SECONDS):
                        channel = channel or await layer.new_channel()
                        await layer.group_add(group, channel)
                    break
                except Exception as error:
                    logger.info("A watcher polls, as Redis does not answer: %r", error)
                finally:
                    tried.set()
                await asyncio.sleep(POLL_SECONDS)
            while True:
                message = await layer.receive(channel)
                with suppress(asyncio.QueueFull):
                    for frame in message["frames"]:
                        self._announced.put_nowait(Frame(*frame))
        finally:
            with suppress(Exception):
                async with asyncio.timeout(_REDIS_SECONDS):
                    await layer.group_discard(group, channel)
