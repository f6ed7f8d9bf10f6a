"""`hookboard up`: Redis, the web server and a worker, under one supervisor."""

import fcntl
import socket
import sys
from contextlib import ExitStack
from typing import IO

from django.conf import settings
from django.db import connection

from dashboard.accounts.services import create_sign_in_link, first_admin
from dashboard.cli.launcher import listening
from dashboard.cli.launcher.migration import migrate
from dashboard.cli.launcher.redis_server import require_redis
from dashboard.cli.launcher.supervisor import (
    Child,
    PrivateRedis,
    interrupt_on_signals,
    keep_running,
)
from dashboard.installation import SetupError, private_redis_socket, variable
from sessions.base.keys import publish_keys
from sessions.base.site import base_url


def run(*, host: str, port: int, concurrency: int, no_worker: bool) -> int:
    with ExitStack() as stack:
        try:
            listener, children = start(stack, host, port, 0 if no_worker else concurrency)
            print(_banner(listener, no_worker=no_worker), flush=True)
            connection.close()
            keep_running(children)
        except KeyboardInterrupt:
            print("\nStopping Hookboard.", file=sys.stderr)
    return 0


def start(
    stack: ExitStack, host: str, port: int, concurrency: int, child: type[Child] = Child
) -> tuple[socket.socket, list[Child]]:
    """Start every process, until `stack` closes. With a concurrency of 0 there is no worker."""
    interrupt_on_signals()
    _claim_data_folder(stack.enter_context((settings.DATA_DIR / "up.lock").open("w")))
    listener = stack.enter_context(listening.listen(host, port))
    redis = _start_together(stack, _redis())
    migrate()
    publish_keys()  # Before the worker compares its own.
    fd = listener.fileno()
    servers = [child("web server", ["web", f"--host={host}", f"--listener-fd={fd}"], [fd])]
    if concurrency:
        servers.append(child("worker", ["worker", f"--concurrency={concurrency}"]))
    return listener, redis + _start_together(stack, servers)


def _claim_data_folder(lock: IO[str]) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SetupError(
            f"Hookboard is already running on this data folder, at {base_url()}. Sign in "
            "with `hookboard link`, or start another with its own HOOKBOARD_DATA_DIR and --port."
        ) from None


def _redis() -> list[Child]:
    if variable("REDIS_URL"):
        require_redis(settings.REDIS_URL)
        return []
    return [PrivateRedis(private_redis_socket(settings.DATA_DIR), settings.REDIS_URL)]


def _start_together(stack: ExitStack, children: list[Child]) -> list[Child]:
    """Start the children side by side. They stop in reverse, so pages still see runs end."""
    for child in children:
        stack.callback(child.stop)
        child.start()
    for child in children:
        child.wait_until_ready()
    return children


def sign_in_url() -> str:
    return base_url() + create_sign_in_link(user=first_admin())


def _banner(listener: socket.socket, *, no_worker: bool) -> str:
    # Under `make run`, the command is not on the person's PATH.
    program = "make" if variable("MAKELEVEL") else "hookboard"
    lines = [
        "",
        "Hookboard is running. Open this link to sign in:",
        "",
        f"  {sign_in_url()}",
        "",
        f"It works once, within an hour; `{program} link` prints another.",
        f"Data is kept in {settings.DATA_DIR}. Ctrl-C stops everything.",
    ]
    if no_worker:
        lines.append("No worker was started: runs wait until you start `hookboard worker`.")
    if not listening.is_loopback(listener) and not settings.PUBLIC_URL.startswith("https"):
        lines.append("Other machines can connect, without encryption. Put a TLS proxy in front.")
    return "\n".join(lines)
