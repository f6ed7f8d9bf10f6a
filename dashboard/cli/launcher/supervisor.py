"""The processes under `hookboard up`: started, restarted and stopped."""

import contextlib
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from dashboard.cli.launcher.lifeline import STOP_SECONDS
from dashboard.cli.launcher.redis_server import server_command
from dashboard.installation import SetupError
from dashboard.server.redis_ping import redis_problem

START_SECONDS = 90
MOST_RESTARTS = 5
RESTART_WINDOW_SECONDS = 60

# Redis knows nothing of lifelines, so a shell reads one on stdin and stops it.
REDIS_KEEPER = """
exec 3<&0
"$@" 3<&- & server=$!
(read -r _ <&3; kill $server) 2>/dev/null & watcher=$!
wait $server 2>/dev/null; status=$?
kill $watcher 2>/dev/null; wait; exit $status
"""


class Child:
    """A `hookboard` command, kept running."""

    module = "dashboard"
    hint = "Its own message is above; `hookboard doctor` may say more."

    def __init__(self, name: str, arguments: Sequence[str], fds: Sequence[int] = ()) -> None:
        self.name, self._arguments, self._fds = name, arguments, fds
        self._process: subprocess.Popen[bytes] | None = None
        self._deaths: list[float] = []

    def start(self) -> None:
        self._lifeline, theirs = socket.socketpair()
        with theirs:
            self._process = self._spawn(theirs.fileno())

    def _spawn(self, lifeline: int) -> subprocess.Popen[bytes]:
        # -P: a `sessions` or `dashboard` in the current folder must not shadow ours.
        command = [sys.executable, "-P", "-m", self.module, *self._arguments]
        return subprocess.Popen(
            [*command, f"--lifeline-fd={lifeline}"],
            stdin=subprocess.DEVNULL,
            pass_fds=[lifeline, *self._fds],
            # Out of reach of the terminal's Ctrl-C, so that things stop in order.
            start_new_session=True,
        )

    def _is_ready(self) -> bool:
        return bool(select.select([self._lifeline], [], [], 0)[0] and self._lifeline.recv(1))

    def _ending(self) -> str | None:
        status = self._process.poll() if self._process else None
        if status is None:
            return None
        return f"signal {-status}" if status < 0 else f"exit status {status}"

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._is_ready():
            if ending := self._ending():
                raise SetupError(f"The {self.name} did not start ({ending}). {self.hint}")
            if time.monotonic() > deadline:
                raise SetupError(f"The {self.name} was not ready in {START_SECONDS} s. {self.hint}")
            time.sleep(0.02)

    def restart_if_dead(self) -> None:
        if not (ending := self._ending()):
            return
        now = time.monotonic()
        self._deaths = [at for at in self._deaths if now - at < RESTART_WINDOW_SECONDS] + [now]
        if len(self._deaths) > MOST_RESTARTS:
            raise SetupError(f"The {self.name} keeps stopping ({ending}). {self.hint}")
        print(f"The {self.name} stopped ({ending}). Starting it again.", file=sys.stderr)
        self.stop()
        self.start()

    def stop(self) -> None:
        if self._process is None:
            return
        self._lifeline.close()
        try:
            self._process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        # Whatever it left behind. SIGTERM lets an agent end its own commands.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGTERM)
        self._process = None


class PrivateRedis(Child):
    def __init__(self, socket_path: Path, url: str) -> None:
        super().__init__("Redis server", server_command(socket_path))
        self._url = url
        self.hint = f"See {socket_path.with_suffix('.log')}, or set REDIS_URL to another server."

    def _spawn(self, lifeline: int) -> subprocess.Popen[bytes]:
        command = ["/bin/sh", "-c", REDIS_KEEPER, "hookboard-redis", *self._arguments]
        return subprocess.Popen(command, stdin=lifeline, start_new_session=True)

    def _is_ready(self) -> bool:
        return redis_problem(self._url) is None


def keep_running(children: Sequence[Child]) -> NoReturn:
    while True:
        time.sleep(0.25)
        for child in children:
            child.restart_if_dead()
