"""The one way hooks read the disk, so that what they saw can be stored with the decision."""

import contextlib
import errno
import os
import re
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

MAX_MATCHES = 1_000
MAX_ENTRIES = 20_000
"""How many names one glob may look through."""

_MAX_LINKS = 40
_MAGIC = re.compile(r"[*?\[]")


class Disk:
    """Answers questions about paths for one decision, and remembers its answers in `facts`."""

    def __init__(self) -> None:
        self.facts: dict[str, Any] = {}
        self.derived: dict[object, Any] = {}
        """What hooks worked out from the facts and share with each other. It is not stored."""

    def real_path(self, path: str) -> str:
        """The path with every link followed, dangling ones too."""
        return str(self._ask("real_path", path))

    def is_folder(self, path: str) -> bool:
        return bool(self._ask("is_folder", path))

    def exists(self, path: str) -> bool:
        return bool(self._ask("exists", path))

    def glob(self, pattern: str) -> list[str] | None:
        """What the shell matches with an absolute pattern. None if that is past the limits."""
        matches: list[str] | None = self._ask("glob", pattern)
        return matches

    def branch(self, folder: str) -> str | None:
        """The branch that is checked out in the repository around an absolute path."""
        return self._ask("branch", folder) or None

    def resolve(self, path: str | os.PathLike[str]) -> str:
        """As `real_path`, for a path in a configuration: a loop of links is no error."""
        return str(self._ask("resolve", os.fspath(path)))

    def expand(self, path: str) -> str:
        """With the home folder of the worker's user for a leading `~`."""
        return str(self._ask("expand", path)) if path.startswith("~") else path

    def temp_folder(self) -> str:
        return str(self._ask("temp_folder", ""))

    def ignores_case(self) -> bool:
        return bool(self._ask("ignores_case", ""))

    def _look(self, question: str, path: str) -> Any:
        return _LOOKS[question](path)

    def _ask(self, question: str, path: str) -> Any:
        key = f"{question} {path}"
        if key not in self.facts:
            self.facts[key] = self._look(question, path)
        return self.facts[key]


def _real_path(path: str) -> str:
    """`os.path.realpath`, but it stops at /proc, whose links differ from process to process."""
    real, pending, links = "", path.split("/")[::-1], 0
    while pending:
        if (name := pending.pop()) in ("", ".", ".."):
            real = real.rpartition("/")[0] if name == ".." else real
            continue
        if (here := f"{real}/{name}") == "/proc":
            return "/".join([here, *reversed(pending)])
        try:
            target = os.readlink(here)
        except OSError:
            real = here
            continue
        if (links := links + 1) > _MAX_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
        real = "" if target.startswith("/") else real
        pending += target.split("/")[::-1]
    return real or "/"


def _glob(pattern: str) -> list[str] | None:
    """`glob.glob`, but it gives up at the limits, where that would walk on."""
    paths, seen = ["/"], 0
    for step in filter(None, pattern.split("/")):
        if not _MAGIC.search(step):
            paths = [os.path.join(path, step) for path in paths]
            continue
        folders, paths, wanted = paths, [], step.replace("[^", "[!")
        for folder in folders:
            try:
                names = os.listdir(folder)
            except OSError:
                continue
            if (seen := seen + len(names)) > MAX_ENTRIES:
                return None
            visible = (name for name in names if step[0] == "." or name[0] != ".")
            paths += [os.path.join(folder, name) for name in visible if fnmatchcase(name, wanted)]
    there = os.path.isdir if pattern.endswith("/") else os.path.lexists
    # A name that is not UTF-8 could not be stored.
    matches = sorted(os.fsencode(path).decode(errors="replace") for path in paths if there(path))
    return matches if len(matches) <= MAX_MATCHES else None


def _branch(folder: str) -> str:
    for around in (Path(folder), *Path(folder).parents):
        # The agent may have made it a pipe, a huge file, or a link to one that is not its own.
        if os.path.isfile(head := around / ".git" / "HEAD"):
            with contextlib.suppress(OSError), head.open("rb") as file:
                named = re.fullmatch(rb"ref: refs/heads/([!-~]+)\s*", file.read(300))
                return named[1].decode() if named else ""
    return ""


_LOOKS: dict[str, Any] = {
    "real_path": _real_path,
    "is_folder": os.path.isdir,
    "exists": os.path.lexists,
    "glob": _glob,
    "branch": _branch,
    "resolve": os.path.realpath,
    "expand": os.path.expanduser,
    "temp_folder": lambda _: tempfile.gettempdir(),
    "ignores_case": lambda _: sys.platform == "darwin",
}
