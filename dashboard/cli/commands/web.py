"""`hookboard web`: pages, API and sockets, and the reaper beside them."""

import contextlib
import functools
import socket
import threading
from collections.abc import Callable
from datetime import timedelta

import uvicorn
from django.conf import settings
from django.urls import reverse

from dashboard.accounts.services import first_admin
from dashboard.asgi import application
from dashboard.cli.launcher import listening
from dashboard.cli.launcher.migration import migrate
from dashboard.cli.launcher.redis_server import require_redis
from dashboard.cli.launcher.supervisor import Lifeline, interrupt_on_signals
from sessions.audit import sealing
from sessions.base import log_masking
from sessions.base.keys import publish_keys
from sessions.base.periodic import repeat
from sessions.base.site import base_url
from sessions.configuration.ready_specs import seed_ready_specs
from sessions.configuration.secrets import SecretWatch
from sessions.review.digest import digesting
from sessions.terminal import liveness
from sessions.upkeep import remasking, retention
from sessions.worker import reaper


class WebServer(uvicorn.Server):
    """Uvicorn with Hookboard's settings. It calls `on_ready` once it accepts requests."""

    def __init__(self, on_ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            application,
            lifespan="off",
            log_config=None,
            # An access log would hold sign-in links.
            access_log=False,
            server_header=False,
            ws_max_size=2**20,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()


def _mask_logs() -> None:
    log_masking.install()
    watch, every = SecretWatch(), timedelta(seconds=2)
    repeat(lambda: log_masking.learn(watch.changed()), every=every, until=threading.Event())


def run(*, host: str, port: int, listener_fd: int | None, lifeline_fd: int | None) -> int:
    interrupt_on_signals()
    with contextlib.suppress(KeyboardInterrupt):
        if listener_fd is None:
            listener = listening.listen(host, port)
        else:
            listener = socket.socket(fileno=listener_fd)
            listener.set_inheritable(False)
        on_ready: Callable[[], None]
        if lifeline_fd is None:
            require_redis(settings.REDIS_URL)
            migrate()
            listening.record_url(listener)
            notice = f"Hookboard is at {base_url()}. Sign in with `hookboard link`."
            on_ready = functools.partial(print, notice, flush=True)
        else:
            listening.record_url(listener)
            on_ready = Lifeline(lifeline_fd).report_ready
        settings.ALLOWED_HOSTS += listening.host_names(host, listener)
        reverse("healthz")  # Loads every view now, so that a fault shows at the start.
        seed_ready_specs(author=first_admin())
        publish_keys()
        _mask_logs()
        retention.start()
        reaper.start()
        liveness.start()
        digesting.start()
        remasking.start()
        sealing.start()
        WebServer(on_ready).run([listener])
    return 0
