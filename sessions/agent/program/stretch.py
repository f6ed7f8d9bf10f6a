"""One stretch of a program's run, from a first prompt until the agent CLI has ended."""

import atexit
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from hooks_registry.errors import HookboardError
from hooks_registry.secrecy.masking import Masker
from sessions.agent.remote import wire
from sessions.agent.remote.client import GATHER_SECONDS, RemoteSession
from sessions.agent.remote.recording import RETRY_SECONDS, ServerRecording

logger = logging.getLogger(__name__)


class Stretch(ServerRecording):
    """Sends from a thread, since a program may block its event loop, or close it, at any time.

    No callback reports that the SDK's client was closed. So the thread watches the CLI's process,
    and calls `on_exit` once that is gone or the program exits.
    """

    def __init__(self, remote: RemoteSession, masker: Masker, on_exit: Callable[[], None]) -> None:
        super().__init__(remote, masker, logger.warning)
        self._on_exit = on_exit
        self._processes: set[psutil.Process] = set()
        self._ended = threading.Event()

    def start(self) -> None:
        atexit.register(self._on_exit)
        threading.Thread(target=self._keep_sending, name="hookboard-record", daemon=True).start()

    def watch(self, temp_folder: Path) -> None:
        """The CLI's supervisor is a child of this process, and has that folder as an argument."""
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if str(temp_folder) in child.cmdline():
                    self._processes = self._processes | {child}

    @property
    def has_exited(self) -> bool:
        return bool(self._processes) and not any(map(_is_alive, self._processes))

    def end(self, closing: wire.Closing) -> None:
        self._ended.set()
        atexit.unregister(self._on_exit)
        try:
            self.remote.end(closing)
        except HookboardError as error:
            logger.warning("The end of %s is not on record. %s", self.remote.url, error)

    def _keep_sending(self) -> None:
        while not self._ended.wait(GATHER_SECONDS):
            if self.has_exited:
                self._on_exit()
            if self.remote.due_in <= 0 and not self._ended.is_set():
                try:
                    self.cancelled_by = self.remote.send().cancelled_by
                except HookboardError:
                    self._ended.wait(RETRY_SECONDS)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
