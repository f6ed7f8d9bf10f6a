"""`/ws/runs/{id}?after=N`: a run's events. With `view=page`, the run page's HTML for them."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from django.http import QueryDict

from dashboard.runs.entries import card_id
from dashboard.runs.feed import Feed, Frame
from dashboard.runs.live import PageUpdates
from dashboard.server.admission import Receive, Scope, Send, refuse
from dashboard.server.sockets import read, stream
from hooks_registry.errors import NotFound
from sessions.record.events import TextDelta
from sessions.runs.queries import find_run, is_visible

if TYPE_CHECKING:
    from hooks_registry.models import Actor

_DRAFT_PAUSE_SECONDS = 0.05
_RENDER_PAUSE_SECONDS = 0.2


async def _visible_batches(feed: Feed, user: "Actor") -> AsyncIterator[list[Frame]]:
    """Asks after each batch is read, so nothing that happened after access ended is sent."""
    still_visible = partial(is_visible, run_id=feed.run_id, viewer=user)
    async for batch in feed.batches():
        if user.role != "admin" and not await read(still_visible):
            raise NotFound(f"There is no run {feed.run_id}.")
        yield batch


async def _event_frames(feed: Feed, user: "Actor") -> AsyncIterator[str]:
    async for batch in _visible_batches(feed, user):
        for frame in batch:
            yield frame.text


def page_drafts(transient: Iterable[Frame]) -> Iterator[dict[str, Any]]:
    """Joins consecutive text deltas into one frame, as each frame costs the browser a layout."""
    frames = (json.loads(frame.text) for frame in transient)
    deltas = (frame["data"] for frame in frames if frame["type"] == TextDelta.type)
    for parent, own in groupby(deltas, lambda delta: delta.get("parent_tool_use_id")):
        text = "".join(delta["text"] for delta in own)
        yield {"type": "draft", "card": parent and card_id(parent, 0), "text": text}


async def _page_frames(feed: Feed, user: "Actor") -> AsyncIterator[str]:
    render = PageUpdates(feed.run_id, user).frame
    after = feed.after
    async for batch in _visible_batches(feed, user):
        if not batch:
            # Tells the page that the socket lives, and why a queued run still waits.
            yield json.dumps(await read(render, (after, after)))
        for is_transient, frames in groupby(batch, lambda frame: frame.seq is None):
            if not is_transient:
                span = (after, after + len(list(frames)))
                after = span[1]
                yield json.dumps(await read(render, span))
                continue
            for draft in page_drafts(frames):
                yield json.dumps(draft)
        # Lets a busy run's events gather, to be rendered together.
        rendered = any(frame.seq for frame in batch)
        await asyncio.sleep(_RENDER_PAUSE_SECONDS if rendered else _DRAFT_PAUSE_SECONDS)


async def watch_run(scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    run_id, user = scope["url_route"]["kwargs"]["run_id"], scope["user"]
    query = QueryDict(scope.get("query_string", b""))
    after = query.get("after") or "0"
    if not re.fullmatch(r"[0-9]{1,18}", after):
        return await refuse(scope, send, 422, "after must be an event's number, or 0.")
    if not await read(partial(find_run, run_id=run_id, viewer=user)):
        return await refuse(scope, send, 404, "There is no such run.")

    feed = Feed(run_id, int(after))
    frames = _page_frames(feed, user) if query.get("view") == "page" else _event_frames(feed, user)
    try:
        async with feed.subscribed():
            await stream(frames, receive, send)
    except* NotFound:  # It was deleted or hidden while its page was open.
        await send({"type": "websocket.close", "code": 4404})
    return None
