"""Runs the CLI with an exact environment, and ends all that it started when it or the worker ends.

Usage: python -I -S agent_supervisor.py TEMP_FOLDER "NAMES TO KEEP" BOX_PLAN CLI [ARGUMENT ...]

One of these lives beside every CLI, so it imports little, and only `box` from Hookboard.
"""

import ctypes
import os
import select
import signal
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sessions.isolation.box import launch, messages
elif __name__ == "__main__":
    sys.path.append(os.path.dirname(__file__))
    from box import launch, messages

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 1.0
WATCH_SECONDS = 0.1
ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def start(command: list[str], names: list[str]) -> int:
    pid = os.fork()
    if pid:
        return pid
    try:
        os.setpgid(0, 0)
        prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
        os.execve(
            command[0], command, {name: os.environ[name] for name in names if name in os.environ}
        )
    except OSError as error:
        print(f"Cannot start {command[0]}: {error}", file=sys.stderr, flush=True)
    os._exit(127)


def descendants(cli: int) -> list[int]:
    if sys.platform != "linux":
        return [-cli]
    children: dict[int, list[int]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat:
                parent = int(stat.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
        children.setdefault(parent, []).append(int(pid))
    found = children.pop(os.getpid(), [])
    for member in found:
        found.extend(children.pop(member, []))
    return found


def send(number: int, pids: list[int]) -> None:
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            continue


def reap(statuses: dict[int, int]) -> bool:
    """Collect the children that ended, and say whether any is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = ended[1]
    except ChildProcessError:
        return False
    return True


def end_all(cli: int, statuses: dict[int, int]) -> None:
    send(signal.SIGTERM, descendants(cli))
    deadline = time.monotonic() + GRACE_SECONDS
    while reap(statuses):
        if cli in statuses or time.monotonic() > deadline:
            send(signal.SIGKILL, descendants(cli))
        time.sleep(0.002)


def start_outside(listener: "messages.Socket") -> None:
    """Starts a stdio MCP server for the CLI, whose own view of the disk has the run's /tmp."""
    caller = messages.accept(listener)
    argv, streams = messages.receive(caller)
    # The caller waits for its connection to close, which it does when the server ends.
    placed = zip((0, 1, 100), (*streams, caller.fileno()), strict=True)
    actions = [(os.POSIX_SPAWN_DUP2, one, at) for at, one in placed]
    os.posix_spawn(argv[0], argv, {}, file_actions=actions)
    caller.close()
    for stream in streams:
        os.close(stream)


def main(temp: str, names: str, box_plan: str, *command: str) -> int:
    worker = os.getppid()
    # A signal to the worker's whole group must leave this process to clean up.
    if os.getpgrp() != os.getpid():
        os.setsid()
    # Daemons, whose parents are gone, become children of this process instead of init.
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in (*ENDING_SIGNALS, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)

    listener = messages.listening(f"{temp}/outside")
    box = launch.Box(box_plan, os.environ) if box_plan else None
    cli = start(list(command), names.split())
    statuses: dict[int, int] = {}
    endings = [box.ended] if box else []
    # Polled, since a parent-death signal fires when the thread that started this process ends.
    while os.getppid() == worker and reap(statuses) and cli not in statuses:
        ready = select.select([signals, listener.fileno(), *endings], [], [], WATCH_SECONDS)[0]
        if listener.fileno() in ready:
            start_outside(listener)
        if signals in ready and set(os.read(signals, 256)) & set(ENDING_SIGNALS):
            break
        if set(endings) & set(ready):
            break
    send(signal.SIGTERM, [] if cli in statuses else [cli])
    cause = box.end() if box else ""
    end_all(cli, statuses)
    os.waitpid(os.posix_spawnp("rm", ["rm", "-rf", "--", temp], {}), 0)
    if cause:
        print(f"{launch.ENDED} {cause}", file=sys.stderr)
        return 1
    code = os.waitstatus_to_exitcode(statuses[cli])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
