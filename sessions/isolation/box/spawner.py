"""Starts and ends the processes of a box."""

import _thread
import os
import signal
import time
from _queue import SimpleQueue

from . import call_filter, kernel
from .caps import processes, read

_CLONE_FS = 0x200


GRACE_SECONDS = 0.3


class Spawner:
    """Starts every process from one thread, which has no capabilities and is under seccomp."""

    def __init__(self, env: dict[str, str]) -> None:
        self.env = env
        self._jobs: SimpleQueue[tuple[list[str], str, list[int]]] = SimpleQueue()
        self._results: SimpleQueue[int | Exception] = SimpleQueue()
        _thread.start_new_thread(self._serve, ())
        self.questions = self._result()
        """The descriptor on which the seccomp filter's notifications arrive."""

    def start(self, argv: list[str], cwd: str, streams: list[int]) -> int:
        """The new process leads a session, and has only the three streams open."""
        self._jobs.put((argv, cwd, streams))
        return self._result()

    def _result(self) -> int:
        result = self._results.get()
        if isinstance(result, Exception):
            raise result
        return result

    def _serve(self) -> None:
        try:
            kernel.call("unshare", _CLONE_FS)  # A working folder of this thread's own.
            kernel.drop_privileges()
            self._results.put(call_filter.install())
        except Exception as error:
            self._results.put(error)
            return
        while True:
            try:
                self._results.put(self._spawn(*self._jobs.get()))
            except Exception as error:
                self._results.put(error)

    def _spawn(self, argv: list[str], cwd: str, streams: list[int]) -> int:
        os.chdir(cwd)
        # Python ignores these two, and a child would inherit that.
        ignored = (signal.SIGPIPE, signal.SIGXFSZ)
        return kernel.spawn_in_session(argv, self.env, streams, setsigdef=ignored)


def kill(pid: int, number: int = signal.SIGKILL) -> None:
    try:  # noqa: SIM105
        os.kill(pid, number)
    except ProcessLookupError:
        pass


def end_all() -> None:
    """End every command. SIGTERM comes first, so that git can remove its lock."""
    kill(-1, signal.SIGTERM)
    _await(processes())
    kill(-1)


def end_command(leader: int) -> None:
    """End the processes in a command's session, and their descendants that have left it."""
    stats = {pid: fields for pid in processes() if (fields := _stat(pid))}
    doomed = [pid for pid, fields in stats.items() if int(fields[3]) == leader]
    children: dict[int, list[int]] = {}
    for pid, fields in stats.items():
        children.setdefault(int(fields[1]), []).append(pid)
    for pid in doomed:
        doomed.extend(children.pop(pid, []))
    for pid in (-leader, *doomed):
        kill(pid, signal.SIGTERM)
    _await(doomed)
    for pid in (-leader, *doomed):
        kill(pid)


def _await(pids: list[int]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    while any(_stat(pid)[:1] not in ([], [b"Z"]) for pid in pids) and time.monotonic() < deadline:
        time.sleep(0.002)


def _stat(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat after the name: state, parent, group, session and more."""
    return read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
