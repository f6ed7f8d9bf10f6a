"""Sends a run's events to its WebSocket watchers, without ever blocking or failing the sender.

A frame that Redis does not take is dropped: watchers find stored events in the database.
"""

import asyncio
import json
import logging
import threading
from functools import cache
from typing import Any
from uuid import UUID

from channels.layers import get_channel_layer

logger = logging.getLogger(__name__)

_BACKLOG = 2000
_SEND_SECONDS = 2


def group_name(run_id: UUID | str) -> str:
    return f"run.{run_id}"


def announce(run_id: UUID, *frames: dict[str, Any]) -> None:
    """The run's group gets one message, whose `frames` are pairs of number (or None) and JSON."""
    pairs = [(frame.get("seq"), json.dumps(frame)) for frame in frames]
    message = {"type": "run.frames", "frames": pairs}
    with _starting:
        loop, queue = _sender()
    if queue.qsize() < _BACKLOG:
        loop.call_soon_threadsafe(queue.put_nowait, (group_name(run_id), message))


_Queue = asyncio.Queue[tuple[str, dict[str, Any]]]
_starting = threading.Lock()


@cache
def _sender() -> tuple[asyncio.AbstractEventLoop, _Queue]:
    loop, queue = asyncio.new_event_loop(), _Queue()
    work = _send_all(queue)
    threading.Thread(target=loop.run_until_complete, args=[work], daemon=True).start()
    return loop, queue


async def _send_all(queue: _Queue) -> None:
    reachable = True
    while True:
        group, message = await queue.get()
        try:
            layer = get_channel_layer()
            assert layer is not None
            async with asyncio.timeout(_SEND_SECONDS):
                await layer.group_send(group, message)
            reachable = True
        except Exception as error:
            if reachable:
                logger.warning("Live updates are paused, as Redis does not answer: %r", error)
            reachable = False
