"""The baseline for watchers: a Channels consumer that passes a group's frames on, and no more."""

import os

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings

GROUP = "bare"


class Relay(AsyncWebsocketConsumer):
    groups = [GROUP]

    async def frame(self, message):
        await self.send(message["text"])


def application():
    layer = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [os.environ["REDIS_URL"]]},
    }
    settings.configure(CHANNEL_LAYERS={"default": layer})
    return Relay.as_asgi()
