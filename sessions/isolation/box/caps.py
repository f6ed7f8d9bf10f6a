"""Watches a box's processes, memory and disk.

An address-space limit would break Node and the JVM, and few workers may create a cgroup.
"""

import os
import stat

MB = 2**20
_THREADS_A_PROCESS = 8
_PAGE = os.sysconf("SC_PAGE_SIZE")


def processes() -> list[int]:
    """The ids of the box's processes, except the keeper's."""
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def read(path: str) -> bytes:
    """The start of a file under /proc, or nothing if its process has just ended."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(4096)
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


class Caps:
    """Measures a box's use of processes, memory and disk against the spec's limits."""

    def __init__(self, limits: dict[str, int], folders: list[str], since_ns: int) -> None:
        """The disk cap counts what has changed in `folders` since the run began."""
        self.limits, self.folders, self.since_ns = limits, folders, since_ns
        self._disks = list({os.stat(folder).st_dev: folder for folder in folders}.values())
        self._free = self._free_bytes()
        self._growth = 0
        # An earlier box may have used most of the cap, so the first walk comes early.
        self._written = limits["disk_mb"] * MB * 31 // 32
        self.disk_breaches = 0

    def breach(self) -> str | None:
        pids = processes()
        if len(pids) > self.limits["processes"]:
            return self._cause("processes", "processes")
        if sum(map(_threads, pids)) > self.limits["processes"] * _THREADS_A_PROCESS:
            return self._cause("processes", f"times {_THREADS_A_PROCESS} threads")
        if self._uses_too_much_memory(pids):
            return self._cause("memory_mb", "MB of memory")
        if self._has_written_too_much(pids):
            self.disk_breaches += 1
            return self._cause("disk_mb", "MB of disk")
        return None

    def _cause(self, name: str, unit: str) -> str:
        return f"The run's commands used more than {self.limits[name]} {unit} (limits.{name})."

    def _uses_too_much_memory(self, pids: list[int]) -> bool:
        limit = self.limits["memory_mb"] * MB
        sizes = (read(f"/proc/{pid}/statm").split()[1:2] for pid in pids)
        shared = os.statvfs("/dev/shm")
        in_files = (shared.f_blocks - shared.f_bfree) * shared.f_frsize
        if in_files + sum(int(size[0]) for size in sizes if size) * _PAGE <= limit:
            return False
        # statm overcounts mapped files and shared pages. smaps_rollup is exact, but slow.
        own = mapped = 0
        for pid in pids:
            for line in read(f"/proc/{pid}/smaps_rollup").splitlines():
                if line.startswith((b"Pss_Anon:", b"SwapPss:")):
                    own += int(line.split()[1]) * 1024
                elif line.startswith(b"Pss_Shmem:"):
                    mapped += int(line.split()[1]) * 1024
        return own + max(mapped, in_files) > limit

    def _has_written_too_much(self, pids: list[int]) -> bool:
        """The folders are walked only when their disks have filled enough for a breach."""
        limit, free = self.limits["disk_mb"] * MB, self._free_bytes()
        self._growth += sum(max(0, old - new) for old, new in zip(self._free, free, strict=True))
        self._free = free
        if self._growth <= max((limit - self._written) // 2, MB):
            return False
        before, self._written, self._growth = self._written, self._measure(pids), 0
        if self._written <= limit:
            self.disk_breaches = 0
        return self._written > max(limit, before + MB if before > limit else 0)

    def _free_bytes(self) -> list[int]:
        return [disk.f_bfree * disk.f_frsize for disk in map(os.statvfs, self._disks)]

    def _measure(self, pids: list[int]) -> int:
        """The bytes written since the run began, in the folders and in files that are open."""
        sizes = {}
        waiting = [(folder, False) for folder in self.folders]
        waiting += [(f"/proc/{pid}/fd", True) for pid in ("self", *pids)]
        while waiting:
            folder, is_open = waiting.pop()
            for name in _names(folder):
                try:
                    status = os.stat(f"{folder}/{name}", follow_symlinks=is_open)
                except OSError:
                    continue
                if status.st_ctime_ns >= self.since_ns:
                    sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
                if stat.S_ISDIR(status.st_mode) and not is_open:
                    waiting.append((f"{folder}/{name}", False))
        return sum(sizes.values())


def _threads(pid: int) -> int:
    try:
        return os.stat(f"/proc/{pid}/task").st_nlink - 2
    except OSError:
        return 0


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
