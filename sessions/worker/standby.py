"""A process that keeps a worker's heartbeat while one of its runs holds Python's global lock.

No thread can do that, since a single regular expression or JSON document stops them all. The
process loads Django only when it is first needed, so it costs a healthy worker little.
"""

import logging
import os
import select
import subprocess
import sys
import time
from contextlib import suppress

import psutil

MISSED_SECONDS = 5
"""The worker beats every 3 seconds, and is taken for dead after 20."""
MAX_STALL_SECONDS = 600
"""A worker that computes for longer than this without a beat is hung, and its runs are lost."""


class Standby:
    """The worker's handle on the standby process, which exits when the worker's pipe closes."""

    def __init__(self, worker: str) -> None:
        self._command = [sys.executable, "-P", __file__, worker]
        self._process: subprocess.Popen[bytes] | None = None

    def report_beat(self) -> None:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, bufsize=0)
        assert self._process.stdin
        os.set_blocking(self._process.stdin.fileno(), False)
        with suppress(OSError):
            self._process.stdin.write(b".")

    def end(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()


def _stand_by(name: str) -> None:
    worker = psutil.Process(os.getppid())
    last_beat = time.monotonic()
    while True:
        computed = sum(worker.cpu_times()[:2])
        if select.select([0], [], [], MISSED_SECONDS)[0]:
            if not os.read(0, 4096):
                return
            last_beat = time.monotonic()
        # A worker that is suspended or deadlocked uses next to no processor time.
        elif (
            sum(worker.cpu_times()[:2]) - computed > MISSED_SECONDS / 20
            and time.monotonic() - last_beat < MAX_STALL_SECONDS
        ):
            _beat(name)


def _beat(name: str) -> None:
    import django
    from django.apps import apps
    from django.db import Error, connections

    if not apps.ready:
        django.setup()
    from sessions.base.presence import beat_for

    try:
        beat_for(name)
    except Error as error:
        logging.getLogger("sessions").warning("The standby heartbeat failed: %r", error)
    finally:
        connections.close_all()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, psutil.NoSuchProcess):
        _stand_by(sys.argv[1])
