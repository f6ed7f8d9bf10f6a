"""`/ws/approvals`: the open questions, whenever they change. A hidden tab's timers are too slow."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from dashboard.server.admission import Receive, Scope, Send
from dashboard.server.sockets import read, stream
from sessions.runs.approvals.answering import pending_approvals

if TYPE_CHECKING:
    from hooks_registry.models import Actor

_POLL_SECONDS = 1.0


def _open_questions(viewer: "Actor") -> list[dict[str, str]]:
    """Leaves out the tool input, as a notification can show on a locked screen."""
    rows = pending_approvals(viewer=viewer).values_list("id", "run_id", "run__spec__name")
    return [{"id": str(key), "run": str(run), "spec": spec} for key, run, spec in rows]


async def _frames(viewer: "Actor") -> AsyncIterator[str]:
    sent = None
    while True:
        questions = await read(_open_questions, viewer)
        if questions != sent:
            sent = questions
            yield json.dumps(questions)
        await asyncio.sleep(_POLL_SECONDS)


async def watch_approvals(scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    await stream(_frames(scope["user"]), receive, send)
