"""Makes each connection for a command, so that the address which was checked is the one used.

A network namespace does not cover a unix socket that has a path, and neither does a read-only
mount. This is also how a listed port of the machine's loopback appears on the box's own.
"""

import _socket as sockets
import _thread
import errno
import fcntl
import os
import select
import stat
import struct

from . import PROXY_PORT, call_filter, kernel

_RECEIVE, _SEND, _IS_VALID, _ADD_FD = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
_LOOPBACK = (bytes([127, 0, 0, 1]), bytes(10) + b"\xff\xff\x7f\0\0\1", bytes(15) + b"\1")
_NETLINK, _SOCK_DIAG, _BY_FAMILY, _DUMP, _SHOW_FILE, _FILE, _LISTENING = 16, 4, 20, 0x301, 2, 1, 10


class Connections:
    """Carries out the `connect` and `socketpair` calls that the seccomp filter intercepts."""

    def __init__(self, questions: int, local_hosts: dict[int, str]) -> None:
        """`local_hosts` maps a port to the allowed name of the host's loopback. 0 is any port."""
        self.questions, self.local_hosts = questions, local_hosts
        self.connect_call = call_filter.numbers()["connect"]

    def serve(self) -> None:
        while True:
            question = bytearray(80)
            try:
                fcntl.ioctl(self.questions, _RECEIVE, question)
            except (FileNotFoundError, InterruptedError):  # The caller has gone.
                continue
            _thread.start_new_thread(self._answer, struct.unpack("QI4xi12x4Q16x", question))

    def _answer(self, ticket: int, thread: int, call: int, *arguments: int) -> None:
        error = errno.EINVAL
        try:
            if call == self.connect_call:
                self._connect(ticket, thread, *arguments[:3])
            else:
                self._pair(ticket, thread, arguments[1], arguments[3])
            error = 0
        except OSError as failure:
            error = failure.errno or error
        finally:
            try:  # noqa: SIM105
                fcntl.ioctl(self.questions, _SEND, struct.pack("QqiI", ticket, 0, -error, 0))
            except FileNotFoundError:
                pass

    def _pair(self, ticket: int, thread: int, kind: int, result: int) -> None:
        """Emulate a datagram pair with SOCK_SEQPACKET, which cannot send to other addresses."""
        numbers = []
        for end in sockets.socketpair(sockets.AF_UNIX, sockets.SOCK_SEQPACKET):
            os.set_blocking(end.fileno(), not kind & os.O_NONBLOCK)
            given = struct.pack("Q4I", ticket, 0, end.fileno(), 0, kind & os.O_CLOEXEC)
            numbers.append(fcntl.ioctl(self.questions, _ADD_FD, bytearray(given)))
            end.close()
        kernel.write_memory(thread, result, struct.pack("2i", *numbers))

    def _connect(self, ticket: int, thread: int, number: int, pointer: int, size: int) -> None:
        address = kernel.memory_of(thread, pointer, min(size & 0xFFFFFFFF, 128))
        with open(f"/proc/{thread}/status", "rb") as status:
            process = int(status.read().split(b"\nTgid:")[1].split()[0])
        socket = kernel.descriptor_of(process, number & 0x7FFFFFFF)
        try:
            fcntl.ioctl(self.questions, _IS_VALID, struct.pack("Q", ticket))
            family = int.from_bytes(address[:2], "little")
            if family == sockets.AF_UNIX and address[2:3].strip(b"\0"):
                _connect_by_path(socket, thread, address[2:].partition(b"\0")[0])
            elif host := self._listed_host(socket, family, address):
                _connect_through_proxy(socket, family, host)
            else:
                kernel.call("connect", socket, address, len(address))
        finally:
            os.close(socket)

    def _listed_host(self, socket: int, family: int, address: bytes) -> str | None:
        """The allowed `host:port` for a loopback address, unless the box itself listens there."""
        host = {sockets.AF_INET: address[4:8], sockets.AF_INET6: address[8:24]}.get(family)
        port = int.from_bytes(address[2:4], "big")
        name = self.local_hosts.get(port) or self.local_hosts.get(0)
        if host not in _LOOPBACK or not name or _is_listening(port):
            return None
        probe = sockets.socket(fileno=os.dup(socket))
        is_stream = probe.type == sockets.SOCK_STREAM
        probe.close()
        return f"{name}:{port}" if is_stream else None


def _connect_by_path(socket: int, thread: int, path: bytes) -> None:
    own = b"/proc/%d/" % thread
    start = path.replace(b"/proc/self/", own, 1) if path[:1] == b"/" else own + b"cwd/" + path
    file = os.open(start, os.O_PATH)
    try:
        status = os.fstat(file)
        if not stat.S_ISSOCK(status.st_mode) or not _is_bound_here(file, status.st_ino):
            raise OSError(errno.ECONNREFUSED, "No process of this box listens there.")
        address = struct.pack("H", sockets.AF_UNIX) + b"/proc/self/fd/%d\0" % file
        kernel.call("connect", socket, address, len(address))
    finally:
        os.close(file)


def _is_bound_here(file: int, inode: int) -> bool:
    """Whether a process in this network namespace listens on the socket file."""
    wanted = struct.pack("2H2I", 12, _FILE, inode & 0xFFFFFFFF, _device_of(file))
    request = struct.pack("2BxxIII8x", sockets.AF_UNIX, 0, 1 << _LISTENING, 0, _SHOW_FILE)
    link = sockets.socket(_NETLINK, sockets.SOCK_RAW, _SOCK_DIAG)
    try:
        link.send(struct.pack("IHHII", 16 + len(request), _BY_FAMILY, _DUMP, 0, 0) + request)
        while True:
            messages = link.recv(2**16)
            while messages:
                size, kind = struct.unpack_from("IH", messages)
                if kind != _BY_FAMILY or messages[32:44] == wanted:
                    return bool(kind == _BY_FAMILY)
                messages = messages[size:]
    finally:
        link.close()


def _device_of(file: int) -> int:
    """A file's device in the mount table. `stat` gives another on btrfs and overlayfs."""
    with open(f"/proc/self/fdinfo/{file}", "rb") as info:
        mount = info.read().split(b"mnt_id:")[1].split()[0]
    with open("/proc/self/mountinfo", "rb") as table:
        for line in table:
            if line.startswith(mount + b" "):
                major, minor = map(int, line.split()[2].split(b":"))
                return major << 20 | minor
    return 0


def _is_listening(port: int) -> bool:
    for name in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(name, encoding="utf-8") as table:
            for row in map(str.split, table):
                if row[3] == "0A" and row[1].endswith(f":{port:04X}"):
                    return True
    return False


def _connect_through_proxy(socket: int, family: int, host: str) -> None:
    place = _LOOPBACK[0] + bytes(8) if family == sockets.AF_INET else bytes(4) + _LOOPBACK[1]
    address = struct.pack("H", family) + PROXY_PORT.to_bytes(2, "big") + place
    waiting = select.poll()
    waiting.register(socket, select.POLLOUT)
    try:
        kernel.call("connect", socket, address, len(address))
    except BlockingIOError:
        waiting.poll()
        kernel.call("connect", socket, address, len(address))
    os.write(socket, f"CONNECT {host} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
    waiting.modify(socket, select.POLLIN)
    waiting.poll()
    accepted = b"HTTP/1.1 200 OK\r\n\r\n"
    if os.read(socket, len(accepted)) != accepted:
        kernel.call("connect", socket, bytes(16), 16)  # An address of no family disconnects.
        raise OSError(errno.ECONNREFUSED, f"Nothing answers at {host}.")
