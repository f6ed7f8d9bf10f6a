"""The socket with a real Redis, where the test decides what is announced."""

import asyncio
import json
import subprocess
from contextlib import asynccontextmanager, contextmanager, suppress

import pytest
from channels.layers import get_channel_layer
from redis import RedisError

from dashboard.cli.launcher.redis_server import server_command
from dashboard.runs import feed, sockets
from sessions.models import Event, Run, Spec
from sessions.record.broadcast import group_name


@pytest.fixture
def run(transactional_db, admin, redis):
    spec = Spec.objects.create(name="tidy", body={}, author=admin)
    return Run.objects.create(spec=spec, author=admin)


async def store(run, *numbers):
    await Event.objects.abulk_create(Event(run=run, seq=n, type="text", data={}) for n in numbers)


async def announce(run, seq):
    message = {"frames": [(seq, json.dumps({"seq": seq}))]}
    await get_channel_layer().group_send(group_name(run.id), message)


@asynccontextmanager
async def watching(run):
    """Gives the serving task and a function that takes so many frames' numbers."""
    inbox, sent = asyncio.Queue(), asyncio.Queue(1)
    inbox.put_nowait({"type": "websocket.connect"})
    scope = {"url_route": {"kwargs": {"run_id": run.id}}, "user": run.author}
    serving = asyncio.create_task(sockets.watch_run(scope, inbox.get, sent.put))

    async def take(count):
        async with asyncio.timeout(10):
            return [json.loads((await sent.get())["text"])["seq"] for _ in range(count)]

    assert await sent.get() == {"type": "websocket.accept"}
    try:
        yield serving, take
    finally:
        inbox.put_nowait({"type": "websocket.disconnect"})
        await serving
        await get_channel_layer().flush()


async def test_a_gap_is_read_from_the_database_and_a_repeat_is_dropped(run, monkeypatch):
    monkeypatch.setattr(feed, "POLL_SECONDS", 600)
    await store(run, *range(1, 251))
    async with watching(run) as (_, take):
        assert await take(250) == list(range(1, 251))
        await store(run, 251, 252, 253)
        await announce(run, 253)
        assert await take(3) == [251, 252, 253]
        for seq in (252, 253, None, 254):
            await announce(run, seq)
        assert await take(2) == [None, 254]


async def test_an_event_that_is_never_announced_arrives(run, monkeypatch):
    monkeypatch.setattr(feed, "POLL_SECONDS", 0.05)
    await store(run, 1)
    async with watching(run) as (_, take):
        assert await take(1) == [1]
        await store(run, 2)
        assert await take(1) == [2]


@contextmanager
def redis_at(socket):
    with subprocess.Popen(server_command(socket)) as server:
        try:
            yield
        finally:
            server.terminate()


async def test_a_watcher_outlasts_redis_being_down_and_restarted(run, monkeypatch, settings):
    monkeypatch.setattr(feed, "POLL_SECONDS", 0.05)
    socket = settings.DATA_DIR / "other.sock"
    own = {"hosts": [f"unix://{socket}"]}
    settings.CHANNEL_LAYERS = {"default": {**settings.CHANNEL_LAYERS["default"], "CONFIG": own}}
    async with watching(run) as (_, take):
        for seq in (1, 2):
            await store(run, seq)
            while await take(1) != [seq]:
                pass
            with redis_at(socket):
                transient = asyncio.create_task(take(1))
                while not transient.done():
                    with suppress(RedisError):
                        await announce(run, None)
                    await asyncio.sleep(0.05)
                assert transient.result() == [None]


async def test_a_watcher_that_stops_reading_is_dropped_and_leaves_nothing(run, monkeypatch):
    monkeypatch.setattr("dashboard.server.sockets.STALL_SECONDS", 0.05)
    await store(run, 1, 2, 3)
    async with watching(run) as (serving, _):
        await asyncio.wait_for(serving, 10)
        assert get_channel_layer().groups == get_channel_layer().channels == {}
