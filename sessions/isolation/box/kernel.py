"""The Linux system calls that Python does not wrap."""

import ctypes
import os
import struct

CLONE_NEWNS = 0x20000
_libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_DUMPABLE, _PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 4, 24, 38
# These numbers are the same on every architecture.
_OPEN_TREE, _MOVE_MOUNT, _PIDFD_GETFD, _MOUNT_SETATTR = 428, 429, 438, 442
_AT_EMPTY_PATH, _AT_RECURSIVE, _OPEN_TREE_CLONE = 0x1000, 0x8000, 1
_AT_FDCWD, _BOTH_PATHS_EMPTY, _NOSUID_NODEV = -100, 0x44, 6
_SPAWN_SETSIGDEF, _SPAWN_SETSIGMASK, _SPAWN_SETSID = 0x04, 0x08, 0x80
_READ_ONLY = struct.pack("4Q", 1, 0, 0, 0)


def call(function: str, *arguments: object) -> int:
    wide = [ctypes.c_long(one) if isinstance(one, int) else one for one in arguments]
    result: int = getattr(_libc, function)(*wide)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def spawn_in_session(
    argv: list[str], env: dict[str, str], streams: list[int], **signals: tuple[int, ...]
) -> int:
    """`os.posix_spawn` with `setsid=True`. `signals` are its `setsigmask` and `setsigdef`."""
    actions = [(os.POSIX_SPAWN_DUP2, one, at) for at, one in enumerate(streams)]
    try:
        return os.posix_spawn(argv[0], argv, env, file_actions=actions, setsid=True, **signals)  # type: ignore[arg-type]
    except NotImplementedError:
        # A Python built for an old glibc, such as conda-forge's, lacks what the running glibc has.
        # It has already refused null bytes in the arguments.
        return _spawn_through_libc(argv, env, streams, signals)


def _spawn_through_libc(
    argv: list[str], env: dict[str, str], streams: list[int], signals: dict[str, tuple[int, ...]]
) -> int:
    def check(error: int) -> None:
        if error:
            raise OSError(error, os.strerror(error), argv[0])

    def strings(texts: list[str]) -> object:
        return (ctypes.c_char_p * (len(texts) + 1))(*map(os.fsencode, texts))

    # Opaque structures, each smaller than 1,024 bytes.
    attributes, actions, signal_set = ((ctypes.c_long * 128)() for _ in range(3))
    flags, pid = _SPAWN_SETSID, ctypes.c_int()
    check(_libc.posix_spawnattr_init(attributes))
    for name, flag, setter in (
        ("setsigmask", _SPAWN_SETSIGMASK, _libc.posix_spawnattr_setsigmask),
        ("setsigdef", _SPAWN_SETSIGDEF, _libc.posix_spawnattr_setsigdefault),
    ):
        if name in signals:
            call("sigemptyset", signal_set)
            for number in signals[name]:
                call("sigaddset", signal_set, number)
            check(setter(attributes, signal_set))
            flags |= flag
    check(_libc.posix_spawnattr_setflags(attributes, flags))
    check(_libc.posix_spawn_file_actions_init(actions))
    try:
        for at, one in enumerate(streams):
            check(_libc.posix_spawn_file_actions_adddup2(actions, one, at))
        lists = strings(argv), strings([f"{name}={value}" for name, value in env.items()])
        path = os.fsencode(argv[0])
        check(_libc.posix_spawn(ctypes.byref(pid), path, actions, attributes, *lists))
    finally:
        _libc.posix_spawn_file_actions_destroy(actions)
    return pid.value


def mount_tmpfs(path: str, options: str) -> None:
    call("mount", b"tmpfs", os.fsencode(path), b"tmpfs", _NOSUID_NODEV, options.encode())


def clone_mount(source: str, *, recursive: bool) -> int:
    """A mount of `source` that is attached nowhere yet."""
    flags = (_AT_RECURSIVE if recursive else 0) | _OPEN_TREE_CLONE | os.O_CLOEXEC
    return call("syscall", _OPEN_TREE, _AT_FDCWD, os.fsencode(source), flags)


def make_read_only(path: str) -> None:
    """Make the mount at `path` read-only, but not the mounts below it."""
    call("syscall", _MOUNT_SETATTR, _AT_FDCWD, os.fsencode(path), 0, _READ_ONLY, len(_READ_ONLY))


def bind(source: str, target: str, *, read_only: bool = False, recursive: bool = True) -> None:
    """Mount `source` on `target`, in one step. A link at `target` is covered, not followed."""
    place = os.open(target, os.O_PATH | os.O_NOFOLLOW)
    try:
        tree = clone_mount(source, recursive=recursive)
        try:
            if read_only:
                whole = _AT_EMPTY_PATH | _AT_RECURSIVE
                call("syscall", _MOUNT_SETATTR, tree, b"", whole, _READ_ONLY, len(_READ_ONLY))
            call("syscall", _MOVE_MOUNT, tree, b"", place, b"", _BOTH_PATHS_EMPTY)
        finally:
            os.close(tree)
    finally:
        os.close(place)


def forbid_inspection() -> None:
    """No command may trace this process, or read its memory or descriptors."""
    call("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)


def drop_privileges() -> None:
    """Drop every capability of the calling thread, irreversibly."""
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        for capability in range(int(last.read()) + 1):
            call("prctl", _PR_CAPBSET_DROP, capability, 0, 0, 0)
    call("capset", ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0)), bytes(24))
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def descriptor_of(pid: int, number: int) -> int:
    """A copy of another process's descriptor."""
    process = os.pidfd_open(pid)
    try:
        return call("syscall", _PIDFD_GETFD, process, number, 0)
    finally:
        os.close(process)


def memory_of(pid: int, address: int, size: int) -> bytes:
    buffer = ctypes.create_string_buffer(size)
    here, there = (struct.pack("2Q", start, size) for start in (ctypes.addressof(buffer), address))
    copied = call("process_vm_readv", pid, here, 1, there, 1, 0)
    return buffer.raw[:copied]


def write_memory(pid: int, address: int, data: bytes) -> None:
    buffer = ctypes.create_string_buffer(data)
    size = len(data)
    here, there = (struct.pack("2Q", start, size) for start in (ctypes.addressof(buffer), address))
    call("process_vm_writev", pid, here, 1, there, 1, 0)
