"""Event stored to event received, with 50 watchers: python -m tests.benchmarks.watchers"""

import asyncio
import json
import multiprocessing
import os
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from importlib import import_module

import django
from websockets.asyncio.client import connect

from dashboard.installation import private_redis_socket
from tests.benchmarks.report import heading, median_and_range, ratio, row
from tests.benchmarks.rig import rig

WATCHERS, TRIALS = 50, 5


def set_up_django(env):
    os.environ.update(env, DJANGO_SETTINGS_MODULE="dashboard.settings")
    django.setup()


def send(how, *arguments):
    return getattr(import_module("tests.benchmarks.senders"), how)(*arguments)


@contextmanager
def bare_channels(redis_url):
    app = "tests.benchmarks.bare_channels:application"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        flags = [f"--fd={listener.fileno()}", "--factory", "--lifespan=off", "--log-level=error"]
        with subprocess.Popen(
            [sys.executable, "-m", "uvicorn", app, *flags],
            env={**os.environ, "REDIS_URL": redis_url},
            pass_fds=[listener.fileno()],
        ) as server:
            try:
                yield f"ws://127.0.0.1:{listener.getsockname()[1]}/"
            finally:
                server.terminate()


async def trial(address, headers, sending):
    """The median delay in milliseconds, and how many frames some watcher missed or got twice."""

    async def receive(watcher, got):
        async for text in watcher:
            got.append((time.monotonic(), text))

    async with AsyncExitStack() as cleanup:
        arrivals, tasks = [[] for _ in range(WATCHERS)], []
        for got in arrivals:
            opening = connect(address, additional_headers=headers, proxy=None, open_timeout=60)
            tasks.append(
                asyncio.create_task(receive(await cleanup.enter_async_context(opening), got))
            )
        await asyncio.sleep(0.5)
        sent = await asyncio.wrap_future(sending())
        await asyncio.sleep(1)
    await asyncio.wait(tasks)
    numbered = [[(at, json.loads(text)["seq"]) for at, text in got] for got in arrivals]
    delays = [(at - sent[seq]) * 1000 for got in numbered for at, seq in got if seq in sent]
    return statistics.median(delays), abs(WATCHERS * len(sent) - len(delays))


def main():
    spawn = multiprocessing.get_context("spawn")
    with rig("--no-worker") as both:
        redis_url = f"unix://{private_redis_socket(both.stack.data_dir)}"
        with (
            bare_channels(redis_url) as bare_address,
            ProcessPoolExecutor(1, spawn, set_up_django, [both.stack.env]) as sender,
        ):
            ours, bare = [], []
            for _ in range(TRIALS):
                run_id = both.launch("Wait in the queue.")
                storing = partial(sender.submit, send, "store_events", run_id)
                publishing = partial(sender.submit, send, "publish_frames", run_id)
                address = both.socket_address(run_id)
                ours.append(asyncio.run(trial(address, both.credentials, storing)))
                bare.append(asyncio.run(trial(bare_address, {}, publishing)))
    (our_delays, our_lost), (bare_delays, _) = zip(*ours, strict=True), zip(*bare, strict=True)
    times = ratio(our_delays, bare_delays)
    heading(f"{WATCHERS} watchers", "Hookboard", "Bare Channels", "Ratio", "Lost")
    figures = (median_and_range(delays, "ms", 1) for delays in (our_delays, bare_delays))
    row(*figures, f"{times:.2f}", sum(our_lost))


if __name__ == "__main__":
    main()
