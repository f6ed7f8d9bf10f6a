"""A server's side of being started and stopped, by a signal or by `hookboard up`.

`up` holds the other end of a socket, the lifeline. The server writes to it once ready, and stops
when it closes, which the kernel sees to even if `up` is killed.
"""

import contextlib
import os
import signal
import socket
import threading
import time

STOP_SECONDS = 20


def interrupt_on_signals() -> None:
    """Raise KeyboardInterrupt for the first request to stop. Later ones leave the clean-up be."""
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
