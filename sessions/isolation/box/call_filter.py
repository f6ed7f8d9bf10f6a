"""The seccomp filter of every command."""

import ctypes
import errno
import os
import struct
from _socket import AF_INET, AF_INET6, AF_UNIX, SOCK_SEQPACKET, SOCK_STREAM

from . import kernel

_NAMES = ("seccomp", "connect", "socket", "socketpair", "clone", "unshare", "add_key")
_MACHINES = {
    "x86_64": (0xC000003E, (317, 42, 41, 53, 56, 272, 248)),
    "aarch64": (0xC00000B7, (277, 203, 198, 199, 220, 97, 217)),
}
_IO_URING_SETUP, _CLONE3, _FIRST_X32_CALL = 425, 435, 0x40000000
_CLONE_NEWUSER, _AF_NETLINK = 0x10000000, 16
_KEYRING_CALLS = 3  # add_key, request_key and keyctl are numbered in a row.
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _ASK_THE_KEEPER, _FAIL = 0x7FFF0000, 0x7FC00000, 0x50000
_NEW_LISTENER, _WAIT_KILLABLE = 8, 32

Step = tuple[int, int] | tuple[int, int, str] | str


def numbers() -> dict[str, int]:
    return dict(zip(_NAMES, _MACHINES[os.uname().machine][1], strict=True))


def _steps() -> list[Step]:
    """The filter's BPF instructions. One with a third part jumps to that label if it is true."""
    number = numbers()
    return [
        (_LOAD, _ARCHITECTURE),
        (_IF_EQUAL, _MACHINES[os.uname().machine][0], "native"),
        (_RETURN, _FAIL | errno.ENOSYS),
        "native",
        (_LOAD, _NUMBER),
        (_IF_AT_LEAST, _FIRST_X32_CALL, "absent"),
        # A filter cannot read an address, so the keeper makes every connection.
        (_IF_EQUAL, number["connect"], "ask"),
        # io_uring and clone3 would bypass this filter. The worker's keyring is not namespaced.
        *((_IF_EQUAL, one, "absent") for one in (_IO_URING_SETUP, _CLONE3)),
        *((_IF_EQUAL, number["add_key"] + one, "absent") for one in range(_KEYRING_CALLS)),
        *((_IF_EQUAL, number[name], "namespace") for name in ("clone", "unshare")),
        *((_IF_EQUAL, number[name], "family") for name in ("socket", "socketpair")),
        (_RETURN, _ALLOW),
        "namespace",
        (_LOAD, _FIRST_ARGUMENT),
        (_IF_ANY_BIT, _CLONE_NEWUSER, "forbidden"),
        (_RETURN, _ALLOW),
        "family",
        (_LOAD, _FIRST_ARGUMENT),
        *((_IF_EQUAL, family, "allow") for family in (AF_INET, AF_INET6, _AF_NETLINK)),
        (_IF_EQUAL, AF_UNIX, "unix"),
        (_RETURN, _FAIL | errno.EAFNOSUPPORT),
        "unix",
        (_LOAD, _SECOND_ARGUMENT),
        (_AND, 0xF),
        *((_IF_EQUAL, kind, "allow") for kind in (SOCK_STREAM, SOCK_SEQPACKET)),
        # A datagram socket can send to any path, so the keeper emulates a datagram socketpair.
        (_LOAD, _NUMBER),
        (_IF_EQUAL, number["socketpair"], "ask"),
        "forbidden",
        (_RETURN, _FAIL | errno.EPERM),
        "absent",
        (_RETURN, _FAIL | errno.ENOSYS),
        "ask",
        (_RETURN, _ASK_THE_KEEPER),
        "allow",
        (_RETURN, _ALLOW),
    ]


def _program() -> bytes:
    labels: dict[str, int] = {}
    code: list[tuple[int, int] | tuple[int, int, str]] = []
    for step in _steps():
        if isinstance(step, str):
            labels[step] = len(code)
        else:
            code.append(step)
    return b"".join(
        struct.pack("HBBI", step[0], labels[step[2]] - at - 1 if len(step) == 3 else 0, 0, step[1])
        for at, step in enumerate(code)
    )


def install() -> int:
    """Filter the calling thread and its children. Returns the seccomp notification descriptor."""
    program = _program()
    held = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(held))
    seccomp = numbers()["seccomp"]
    try:
        return kernel.call("syscall", seccomp, 1, _NEW_LISTENER | _WAIT_KILLABLE, header)
    except OSError:  # Before Linux 5.19, a signal can interrupt a call that the keeper is making.
        return kernel.call("syscall", seccomp, 1, _NEW_LISTENER, header)
