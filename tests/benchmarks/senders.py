"""What the watchers' benchmark sends. Each function gives the time of sending, by event number."""

import asyncio
import json
import time

from channels.layers import get_channel_layer
from django.db import transaction

from sessions.models import Event
from sessions.record.events import AgentText
from sessions.record.journal import append_event
from tests.benchmarks.bare_channels import GROUP

EVENTS, PAUSE_SECONDS = 200, 0.025


def store_events(run_id):
    times, numbers = [], []
    for number in range(EVENTS):
        with transaction.atomic():
            transaction.on_commit(lambda: times.append(time.monotonic()))
            said = AgentText(text=f"Step {number} of the work is done. " * 10)
            numbers.append(append_event(run_id, said))
        time.sleep(PAUSE_SECONDS)
    return dict(zip(numbers, times, strict=True))


def publish_frames(run_id):
    """The frames that `store_events` has made, straight into the channel layer."""
    events = Event.objects.filter(run_id=run_id, type=AgentText.type).order_by("seq")
    return asyncio.run(_publish([event.frame() for event in events]))


async def _publish(frames):
    layer, sent = get_channel_layer(), {}
    for frame in frames:
        sent[frame["seq"]] = time.monotonic()
        await layer.group_send(GROUP, {"type": "frame", "text": json.dumps(frame)})
        await asyncio.sleep(PAUSE_SECONDS)
    return sent
