"""How the keeper ends processes. SIGTERM comes first, so that git can remove its lock."""

import _signal as signal  # type: ignore[import-not-found]
import os
import time

from .caps import processes, read

GRACE_SECONDS = 0.3


def kill(pid: int, number: int = signal.SIGKILL) -> None:
    try:  # noqa: SIM105
        os.kill(pid, number)
    except ProcessLookupError:
        pass


def end_all() -> None:
    kill(-1, signal.SIGTERM)
    _await(processes())
    kill(-1)


def end_command(leader: int) -> None:
    """Its session, and the children of those who have left that."""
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
    """State, parent, group, session and more."""
    return read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
