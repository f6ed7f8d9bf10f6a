"""Starts a box, and ends it."""

import _socket as sockets
import fcntl
import marshal
import os
import select
import signal

from . import kernel, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from .plan_format import Plan

ENDED = "The sandbox ended:"
_ENDING_SECONDS = 45


class Box:
    """A running box as its launcher holds it: the bubblewrap process and a socket to the keeper."""

    def __init__(self, plan_file: str, environ: "Mapping[str, str]") -> None:
        """Commands can be sent at once. The box ends by itself if this process dies."""
        with open(plan_file, "rb") as file:
            self.plan: Plan = marshal.load(file)
        plan, self._unended = self.plan, unended_mark(plan_file)
        os.close(os.open(self._unended, os.O_CREAT, 0o600))
        env = {name: environ[carrier] for name, carrier in plan["carriers"].items()}
        listener, proxy = messages.listening(plan["socket"]), messages.connected(plan["proxy"])
        ledger = _share(plan["ledger"])
        self._lifeline, inside = sockets.socketpair()
        self.ended, errors = os.pipe()
        """A pipe that closes when the box ends, and carries the error if there is one."""
        streams = [inside.fileno(), errors, errors]
        try:
            self.pid = kernel.spawn_in_session(
                plan["bubblewrap"], {"LC_ALL": "C.UTF-8"}, streams, setsigmask=()
            )
            inside.close()
            messages.send(self._lifeline, (plan, env), [listener.fileno(), proxy.fileno(), ledger])
        except ConnectionError:  # Bubblewrap failed, and `end` says why.
            pass
        finally:
            for link in (listener, proxy, inside):
                link.close()
            os.close(ledger)
            os.close(errors)

    def end(self) -> str:
        """Returns once every process has gone, with the cause if the box had ended by itself."""
        self._lifeline.close()
        said = b""
        while select.select([self.ended], [], [], _ENDING_SECONDS)[0]:
            if not (more := os.read(self.ended, 4096)):
                break
            said += more
        else:
            os.killpg(self.pid, signal.SIGKILL)
        os.close(self.ended)
        try:  # noqa: SIM105
            os.waitpid(self.pid, 0)
        except ChildProcessError:  # The supervisor collects every child.
            pass
        if not said and os.path.exists(self._unended):
            os.unlink(self._unended)
        _remove_if_unused(self.plan["ledger"])
        return said.decode(errors="replace").strip()


def unended_mark(plan_file: str) -> str:
    """The file that exists from a box's start until its keeper has restored the workspace."""
    return f"{plan_file}.unended"


def _share(ledger: str) -> int:
    while True:
        file = os.open(ledger, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        fcntl.flock(file, fcntl.LOCK_SH)
        if os.fstat(file).st_nlink:
            return file
        os.close(file)


def _remove_if_unused(ledger: str) -> None:
    try:
        with open(ledger, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not file.read(1) and os.fstat(file.fileno()).st_nlink:
                os.unlink(ledger)
    except (BlockingIOError, FileNotFoundError):
        return
