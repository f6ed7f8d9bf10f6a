"""The first process of a box. It runs each command, and all of them end when it does.

It alone has capabilities, and only inside the box's user namespace.
"""

import _socket as sockets
import _thread
import os
import select
import signal
import sys

from . import PROXY_PORT, kernel, messages
from .caps import Caps
from .closed_files import ClosedFiles
from .connections import Connections
from .covers import Covers
from .ledger import Ledger
from .spawner import GRACE_SECONDS, Spawner, end_all, end_command, kill

_PIPE_BYTES = 2**20
"""The largest capacity of a pipe."""


TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .plan_format import Plan

_WATCH_SECONDS = 0.1
_GIT_SECONDS = 20
_MOST_DISK_BREACHES = 3
_MOST_REFUSALS = 4096
"""How many bytes of the proxy's refusals are kept for one command."""
_NO_PROGRAMS = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]


class Outputs:
    """Copies commands' output through pipes to the caller's files.

    Given the file itself, a command would truncate it with `echo > /dev/stderr`.
    """

    def __init__(self) -> None:
        self.files: dict[int, int] = {}
        """The caller's files, by the reading end of their pipes."""

    def pipes(self, stdout: int, stderr: int) -> list[int]:
        """The two streams for a command. The caller closes all four descriptors."""
        first = self._pipe(stdout)
        return [
            first,
            os.dup(first) if os.path.sameopenfile(stdout, stderr) else self._pipe(stderr),
        ]

    def _pipe(self, file: int) -> int:
        reading, writing = os.pipe()
        os.set_blocking(reading, False)
        self.files[reading] = os.dup(file)
        return writing

    def copy(self, pipes: list[int]) -> None:
        """Copy what is waiting in these pipes to their files."""
        for pipe in pipes:
            try:
                data = os.read(pipe, _PIPE_BYTES)
                ended = not data
                while data:
                    data = data[os.write(self.files[pipe], data) :]
            except BlockingIOError:
                continue
            except OSError:  # The disk is full. The command learns it from a broken pipe.
                ended = True
            if ended:
                os.close(self.files.pop(pipe))
                os.close(pipe)


class Keeper:
    """Starts the commands that clients send, enforces the caps, and reports each exit status."""

    def __init__(self, lifeline: sockets.socket) -> None:
        self.lifeline = lifeline
        (plan, env), (listener, proxy, ledger) = messages.receive(lifeline)
        self.plan: Plan = plan
        self.listener, self.proxy = sockets.socket(fileno=listener), sockets.socket(fileno=proxy)
        kernel.call("unshare", kernel.CLONE_NEWNS)
        kernel.mount_tmpfs("/dev/shm", f"mode=1777,size={plan['limits']['memory_mb']}m")
        covers = Covers()
        self._open_proxy()
        self.spawner = Spawner(env)
        self.closed = ClosedFiles(plan, covers, self._git, Ledger(ledger))
        self.caps = Caps(plan["limits"], plan["written"], plan["since_ns"])
        self.commands: dict[int, tuple[sockets.socket, str, bool]] = {}
        self.outputs = Outputs()
        self.refusals = b""
        self.breach: str | None = None
        self._ending = False
        self._checking = _thread.allocate_lock()

    def _open_proxy(self) -> None:
        door = sockets.socket()
        door.bind(("127.0.0.1", PROXY_PORT))
        door.listen(1024)
        asks = b"a" if self.plan["may_ask"] else b"n"
        messages.send_descriptors(self.proxy, asks, [door.fileno()])
        door.close()
        self.proxy.setblocking(False)

    def serve(self) -> None:
        ended, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        _start_vital_thread(Connections(self.spawner.questions, self.plan["local_hosts"]).serve)
        _start_vital_thread(self._watch)
        fixed = [ended, *(one.fileno() for one in (self.lifeline, self.listener, self.proxy))]
        try:
            self.closed.refresh()
            while self.caps.disk_breaches < _MOST_DISK_BREACHES:
                clients = {link.fileno(): pid for pid, (link, *_) in self.commands.items()}
                ready = _readable([*fixed, *clients, *self.outputs.files])
                self.outputs.copy([pipe for pipe in ready if pipe in self.outputs.files])
                if self.lifeline.fileno() in ready or not self._hear_the_proxy():
                    return
                for client in clients.keys() & ready:  # It was killed, so its command is too.
                    self.commands.pop(clients[client])[0].close()
                    end_command(clients[client])
                if ended in ready:
                    os.read(ended, 4096)
                    self._reap()
                if self.listener.fileno() in ready:
                    self._start(messages.accept(self.listener))
            sys.exit("The run's commands kept writing past limits.disk_mb.")
        finally:
            with self._checking:
                self._ending = True
            end_all()
            self.outputs.copy(list(self.outputs.files))
            self.closed.undo()

    def _hear_the_proxy(self) -> bool:
        """Collect the refusals that the proxy has reported. Returns False once it has gone."""
        try:
            while heard := self.proxy.recv(2**16):
                self.refusals = (self.refusals + heard)[:_MOST_REFUSALS]
        except BlockingIOError:
            return True
        except ConnectionError:
            pass
        return False

    def _start(self, client: sockets.socket) -> None:
        try:
            (script, options, cwd, wants_cwd, is_told), streams = messages.receive(client)
        except EOFError:
            return client.close()
        cwd_file = f"/dev/shm/.cwd-{os.urandom(8).hex()}" if wants_cwd else ""
        script += f" && pwd -P >| {cwd_file}" if wants_cwd else ""
        try:
            self.closed.refresh()
            argv = [self.plan["bash"], *options, "-c", script, "bash"]
            streams += self.outputs.pipes(*streams[1:])
            pid = self.spawner.start(argv, cwd, [streams[0], *streams[3:]])
            self.commands[pid] = (client, cwd_file, is_told)
        except (OSError, ValueError) as error:
            _reply(client, 126, f"The sandbox could not start the command: {error}", "", b"")
        for stream in streams:
            os.close(stream)
        return None

    def _reap(self) -> None:
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] in self.commands:
                    self._finish(*self.commands.pop(ended[0]), os.waitstatus_to_exitcode(ended[1]))
        except ChildProcessError:
            return

    def _finish(self, client: sockets.socket, cwd_file: str, is_told: bool, code: int) -> None:
        self.outputs.copy(list(self.outputs.files))
        if not is_told:  # The CLI's probe of its shell must not use up a command's notes.
            return _reply(client, abs(code), "", "", b"")
        code = -signal.SIGKILL if self._enforce_caps() else code
        self.closed.remove_stray_heads()
        self._hear_the_proxy()
        note = f"{self.breach} All that were running were ended." if self.breach else ""
        refusals = self.refusals.decode(errors="replace")
        status = code if code >= 0 else 128 - code
        _reply(client, status, note, refusals, _take(cwd_file))
        self.refusals = b""
        if not self.commands:
            self.breach = None
        return None

    def _watch(self) -> None:
        while not select.select([self.lifeline], [], [], _WATCH_SECONDS)[0]:
            self._enforce_caps()
            self.closed.remove_stray_heads()
        select.select([], [], [], 2 * GRACE_SECONDS)
        if not self._ending:  # The main thread is waiting for git.
            kill(-1)
        select.select([], [], [], 2 * _GIT_SECONDS)
        raise TimeoutError("The box did not end in time.")

    def _enforce_caps(self) -> bool:
        with self._checking:
            if not self._ending and (breach := self.caps.breach()):
                self.breach = breach
                kill(-1)
                return True
        return False

    def _git(self, folder: str, arguments: list[str], given: bytes) -> bytes | None:
        if self.plan["git"] is None:
            return None
        streams = [os.memfd_create("git") for _ in range(3)]
        try:
            os.pwrite(streams[0], given, 0)
            argv = [self.plan["git"], "--literal-pathspecs", *_NO_PROGRAMS, *arguments]
            pid = self.spawner.start(argv, folder, streams)
            streams.append(os.pidfd_open(pid))
            _readable(streams[-1:], _GIT_SECONDS)
            kill(-pid)
            failed = os.waitpid(pid, 0)[1]
            return None if failed else os.pread(streams[1], os.fstat(streams[1]).st_size, 0)
        finally:
            for stream in streams:
                os.close(stream)


def _readable(descriptors: list[int], seconds: int = 1) -> list[int]:
    waiting = select.poll()
    for descriptor in descriptors:
        waiting.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in waiting.poll(seconds * 1000)]


def _reply(client: sockets.socket, *answer: object) -> None:
    try:  # noqa: SIM105
        messages.send(client, answer, [])
    except ConnectionError:
        pass
    client.close()


def _take(path: str) -> bytes:
    """Read and delete a file, which a command may have replaced with a link or a pipe."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            os.unlink(path)
            return os.read(file, 4096)
        finally:
            os.close(file)
    except OSError:
        return b""


def _start_vital_thread(work: "Callable[[], None]") -> None:
    def run() -> None:
        try:
            work()
        except BaseException as error:
            print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        os._exit(1)

    _thread.start_new_thread(run, ())


def main() -> None:
    if os.getpid() != 1:  # Anywhere else, ending every command would end the user's processes.
        sys.exit("The keeper runs only as the first process of a box.")
    # With no handler, the first process of a namespace ignores a signal from inside it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    kernel.forbid_inspection()
    os.closerange(3, 2**20)
    try:
        Keeper(sockets.socket(fileno=0)).serve()
    except OSError as error:
        sys.exit(str(error))
    os._exit(0)
