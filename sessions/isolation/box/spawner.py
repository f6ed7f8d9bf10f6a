"""Starts every process of a box, from one thread that has given up the keeper's privileges."""

import _signal as signal  # type: ignore[import-not-found]
import _thread
import os
from _queue import SimpleQueue

from . import call_filter, kernel

_CLONE_FS = 0x200


class Spawner:
    def __init__(self, env: dict[str, str]) -> None:
        self.env = env
        self._jobs: SimpleQueue[tuple[list[str], str, list[int]]] = SimpleQueue()
        self._results: SimpleQueue[int | Exception] = SimpleQueue()
        _thread.start_new_thread(self._serve, ())
        self.questions = self._result()
        """Where the filter's questions arrive."""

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
        return os.posix_spawn(
            argv[0],
            argv,
            self.env,
            file_actions=[(os.POSIX_SPAWN_DUP2, one, at) for at, one in enumerate(streams)],
            setsid=True,
            # Python ignores these two, and a child would inherit that.
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
