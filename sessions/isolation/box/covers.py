"""The mounts over closed files. They are checked before every command.

A mount falls off a file that is replaced from outside the box, which is how editors save.
"""

import os
import stat

from . import COMMITTED, INSIDE, READ_ONLY, STATE, kernel

_DETACH = 2
_NEVER_COVERED = ("/proc/", "/dev/", f"{INSIDE}/")


class Covers:
    """Bind-mounts an empty, committed or read-only version over each closed path."""

    def __init__(self) -> None:
        kernel.mount_tmpfs(STATE, "mode=755")
        self.state = held(STATE)
        """The keeper's way to write the folder that commands can only read."""
        for folder in ("folder", "pins", "committed"):
            os.mkdir(f"{self.state}/{folder}")
        self.write("file", b"")
        kernel.bind(STATE, STATE, read_only=True)
        self._device = os.stat(STATE).st_dev
        self._aliases: dict[tuple[int, int], str] = {}
        self._mounted: list[str] = []

    def write(self, name: str, content: bytes) -> None:
        os.makedirs(os.path.dirname(f"{self.state}/{name}"), exist_ok=True)
        with open(f"{self.state}/{name}", "wb") as file:
            file.write(content)

    def cover(self, path: str, kind: int) -> None:
        """Mount a cover of this kind over `path`, if it exists. Raises OSError on failure."""
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return
        if stat.S_ISLNK(status.st_mode):
            real = os.path.realpath(path)
            if kind == READ_ONLY:
                self.pin(path)
            # Masking these would leave no way to run the command that removes the link.
            if os.path.exists(path) and not path.startswith(real + "/") and not _is_program(real):
                self.cover(real, kind)
            return
        mask = path if kind == READ_ONLY else self._mask(path, status, kind)
        if is_read_only(path) if kind == READ_ONLY else os.path.samestat(status, os.stat(mask)):
            return
        real = os.path.realpath(path)
        if real != "/" and not f"{real}/".startswith(_NEVER_COVERED):
            self.pin(os.path.dirname(path))
            kernel.bind(mask, real, read_only=True)
            self._mounted.append(real)

    def _mask(self, path: str, status: os.stat_result, kind: int) -> str:
        is_folder, committed = stat.S_ISDIR(status.st_mode), f"{STATE}/committed{path}"
        if kind == COMMITTED and (os.path.isdir if is_folder else os.path.isfile)(committed):
            return committed
        return f"{STATE}/folder" if is_folder else f"{STATE}/file"

    def pin(self, path: str) -> None:
        """Keep `path` and its folders from being renamed, which would open what is closed by name.

        The kernel refuses to rename what is mounted on anywhere in the namespace. Each is mounted
        on through a hidden alias, so that files can still be moved and linked into it.
        """
        folder, name = os.path.split(path)
        if not name or not os.path.lexists(path):
            return
        self.pin(folder)
        if is_read_only(folder):
            return
        alias = f"{self._alias(folder)}/{name}"
        status = os.lstat(alias)
        if status.st_dev != self._device:
            kernel.bind(f"{STATE}/{'folder' if stat.S_ISDIR(status.st_mode) else 'file'}", alias)

    def _alias(self, folder: str) -> str:
        status = os.stat(folder)
        identity = (status.st_dev, status.st_ino)
        if identity not in self._aliases:
            alias = f"{self.state}/pins/{len(self._aliases)}"
            os.makedirs(alias, exist_ok=True)
            try:
                kernel.bind(folder, alias, recursive=False)
            except OSError:  # It holds one of bubblewrap's mounts, which cannot be left behind.
                kernel.bind(folder, alias)
            self._aliases[identity] = alias
        return self._aliases[identity]

    def lift(self) -> None:
        """Unmount all covers once no command is left, so that placeholders can be removed."""
        for path in (*self._aliases.values(), *reversed(self._mounted)):
            try:
                kernel.call("umount2", os.fsencode(path), _DETACH)
            except OSError:  # It fell off.
                continue


def _is_program(path: str) -> bool:
    return f"{path}/".startswith(("/usr/", "/bin/", "/lib/", "/lib64/"))


def held(folder: str) -> str:
    """A path that leads to `folder` after something is mounted over it."""
    return f"/proc/self/fd/{os.open(folder, os.O_PATH)}"


def is_read_only(path: str) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)
