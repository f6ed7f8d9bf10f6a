"""`/ws/approvals`: the open questions, whenever they change. A hidden tab's timers are too slow."""

import asyncio
import json
from collections.abc import AsyncIterator

from dashboard.runs.sockets import stream
from dashboard.runs.supervision import open_questions
from dashboard.server.admission import Receive, Scope, Send
from dashboard.server.socket_database import read

_POLL_SECONDS = 1.0


async def _frames() -> AsyncIterator[str]:
    sent = None
    while True:
        questions = await read(open_questions)
        if questions != sent:
            sent = questions
            yield json.dumps(questions)
        await asyncio.sleep(_POLL_SECONDS)


async def watch_approvals(scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    await stream(_frames(), receive, send)
