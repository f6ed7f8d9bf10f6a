"""The one way hooks read the disk, so that what they saw can be stored with the decision."""

import errno
import os
from typing import Any

_MAX_LINKS = 40


class Disk:
    """Answers questions about paths for one decision, and remembers its answers in `facts`."""

    def __init__(self) -> None:
        self.facts: dict[str, Any] = {}

    def real_path(self, path: str) -> str:
        """The path with every link followed, dangling ones too."""
        return str(self._ask("real_path", path))

    def is_folder(self, path: str) -> bool:
        return bool(self._ask("is_folder", path))

    def _ask(self, question: str, path: str) -> Any:
        key = f"{question} {path}"
        if key not in self.facts:
            self.facts[key] = _LOOKS[question](path)
        return self.facts[key]


def _real_path(path: str) -> str:
    """`os.path.realpath`, but it stops at /proc, whose links differ from process to process."""
    real, pending, links = "/", path.split("/")[::-1], 0
    while pending:
        here = os.path.normpath(os.path.join(real, pending.pop()))
        if here == "/proc":
            return "/".join([here, *reversed(pending)])
        try:
            target = os.readlink(here)
        except OSError:
            real = here
            continue
        if (links := links + 1) > _MAX_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
        real = "/" if target.startswith("/") else real
        pending += target.split("/")[::-1]
    return real


_LOOKS: dict[str, Any] = {"real_path": _real_path, "is_folder": os.path.isdir}
