"""`/ws/approvals`: the open questions, whenever they change. A hidden tab's timers are too slow."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from dashboard.server.admission import Receive, Scope, Send
from dashboard.server.sockets import read, stream
from sessions.runs.approvals.inbox import inbox_of

if TYPE_CHECKING:
    from hooks_registry.models import Actor

_POLL_SECONDS = 1.0


def _open_questions(viewer: "Actor") -> list[dict[str, str | bool]]:
    """Leaves out the tool input, as a notification can show on a locked screen."""
    return [
        {
            "id": str(approval.id),
            "run": str(approval.run_id),
            "spec": approval.run.spec.name,
            "mine": mine,
            "progress": progress,
        }
        for approval, mine, progress in inbox_of(viewer=viewer, brief=True)
    ]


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
