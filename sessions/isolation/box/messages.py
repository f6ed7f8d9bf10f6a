"""Messages over a unix socket, with descriptors attached. No command can reach such a socket."""

import _socket as sockets
import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:  # `typing` takes longer to import than a command takes to run.
    from typing import Any

Socket = sockets.socket
_MOST_DESCRIPTORS = 3


def connected(path: str) -> sockets.socket:
    link = sockets.socket(sockets.AF_UNIX)
    link.connect(path)
    return link


def listening(path: str) -> sockets.socket:
    if os.path.lexists(path):
        os.unlink(path)
    listener = sockets.socket(sockets.AF_UNIX)
    listener.bind(path)
    listener.listen(128)
    return listener


def accept(listener: sockets.socket) -> sockets.socket:
    return sockets.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]


def send_descriptors(link: sockets.socket, data: bytes, descriptors: list[int]) -> None:
    attached = b"".join(one.to_bytes(4, "little") for one in descriptors)
    link.sendmsg([data], [(sockets.SOL_SOCKET, sockets.SCM_RIGHTS, attached)])


def send(link: sockets.socket, message: "Any", descriptors: list[int]) -> None:
    body = marshal.dumps(message)
    send_descriptors(link, len(body).to_bytes(4, "little"), descriptors)
    link.sendall(body)


def receive(link: sockets.socket) -> "tuple[Any, list[int]]":
    """Raises EOFError if the other side has gone."""
    room = sockets.CMSG_SPACE(4 * _MOST_DESCRIPTORS)
    try:
        size, attached, *_ = link.recvmsg(4, room, 0)
        body = link.recv(int.from_bytes(size, "little"), sockets.MSG_WAITALL) if size else b""
    except ConnectionError as error:
        raise EOFError from error
    descriptors = [one for *_, data in attached for one in memoryview(data).cast("i")]
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return marshal.loads(body), descriptors
