"""How `hookboard up` starts, restarts and stops its child processes.

Each child holds one end of a socket, the lifeline. It writes to it once ready, and stops when the
other end closes, which the kernel sees to even if `up` is killed.
"""

import contextlib
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from dashboard.cli.launcher.redis_server import server_command
from dashboard.installation import SetupError
from dashboard.server.redis_ping import redis_problem

START_SECONDS = 90
STOP_SECONDS = 20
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
    """A `hookboard` command that `up` runs as a child process, and restarts if it dies."""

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
        # Stop the rest of its process group. SIGTERM lets an agent end its own commands.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGTERM)
        self._process = None


class PrivateRedis(Child):
    """The Redis server that `up` runs when REDIS_URL is not set."""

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


def interrupt_on_signals() -> None:
    """Raise KeyboardInterrupt for the first request to stop. Later signals are ignored."""
    stopping = False

    def interrupt(number: int, frame: object) -> None:
        nonlocal stopping
        if not stopping:
            stopping = True
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        signal.signal(signal.SIGHUP, interrupt)


class Lifeline:
    """A child's end of the lifeline. When `up` is gone, it sends this process SIGTERM."""

    def __init__(self, fd: int) -> None:
        self._socket = socket.socket(fileno=fd)
        self._socket.set_inheritable(False)
        threading.Thread(target=self._watch, name="lifeline", daemon=True).start()

    def report_ready(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.send(b"\n")

    def _watch(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.recv(1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)
