"""The one way hooks read the disk, so that what they saw can be stored with the decision."""

import contextlib
import errno
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hooks_registry.facts.box_view import BoxView

MAX_MATCHES = 1_000
MAX_ENTRIES = 20_000
"""How many names one glob may look through."""

_MAX_LINKS = 40
_MAGIC = re.compile(r"[*?\[]")


_machine: ContextVar["Disk | None"] = ContextVar("machine", default=None)


class Disk:
    """Answers questions about paths for one decision, and remembers its answers in `facts`."""

    def __init__(self) -> None:
        self.facts: dict[str, Any] = {}
        self.derived: dict[object, Any] = {}
        """What hooks worked out from the facts and share with each other. It is not stored."""
        self.box: BoxView | None = None
        """Set by the file scope gate, which judges first. Paths stay as the agent names them."""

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
        """Like `real_path`, but for a configured path: a loop of links raises no error."""
        return str(self._ask("resolve", os.fspath(path)))

    def expand(self, path: str) -> str:
        """The path with a leading `~` replaced by the home folder of the worker's user."""
        return str(self._ask("expand", path)) if path.startswith("~") else path

    def temp_folder(self) -> str:
        return str(self._ask("temp_folder", ""))

    def ignores_case(self) -> bool:
        return bool(self._ask("ignores_case", ""))

    def _look(self, question: str, path: str) -> Any:
        return _LOOKS[question](_Files(self.box), path)

    def _ask(self, question: str, path: str) -> Any:
        key = f"{question} {path}"
        if key not in self.facts:
            self.facts[key] = self._look(question, path)
        return self.facts[key]


class _Files:
    """This machine's files, with a box's own /tmp in the place of the machine's."""

    def __init__(self, box: BoxView | None) -> None:
        self._box = box
        self._real_folders: dict[str, str] = {}

    def real_path(self, path: str) -> str:
        """`os.path.realpath`, but it stops at /proc, whose links differ from process to process."""
        real, pending, links = "", path.split("/")[::-1], 0
        while pending:
            if (name := pending.pop()) in ("", ".", ".."):
                real = real.rpartition("/")[0] if name == ".." else real
                continue
            if (here := f"{real}/{name}") == "/proc":
                return "/".join([here, *reversed(pending)])
            try:
                target = os.readlink(self._box.on_disk(here) if self._box else here)
            except OSError:
                real = here
                continue
            if (links := links + 1) > _MAX_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
            real = "" if target.startswith("/") else real
            pending += target.split("/")[::-1]
        return real or "/"

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self._on_disk(path))

    def exists(self, path: str) -> bool:
        return os.path.lexists(self._on_disk(path, follow=False))

    def glob(self, pattern: str) -> list[str] | None:
        """`glob.glob`, but it gives up at the limits, where that would walk on."""
        paths, seen = ["/"], 0
        for step in filter(None, pattern.split("/")):
            if not _MAGIC.search(step):
                paths = [os.path.join(path, step) for path in paths]
                continue
            folders, paths, wanted = paths, [], step.replace("[^", "[!")
            for folder in folders:
                names = self._names(folder)
                if (seen := seen + len(names)) > MAX_ENTRIES:
                    return None
                visible = (name for name in names if step[0] == "." or name[0] != ".")
                paths += [os.path.join(folder, one) for one in visible if matches_glob(one, wanted)]
        there = self.is_folder if pattern.endswith("/") else self.exists
        # A name that is not UTF-8 could not be stored.
        matches = sorted(os.fsencode(one).decode(errors="replace") for one in paths if there(one))
        return matches if len(matches) <= MAX_MATCHES else None

    def branch(self, folder: str) -> str:
        for around in (Path(folder), *Path(folder).parents):
            # The agent may have made it a pipe, a huge file, or a link to one that is not its own.
            if os.path.isfile(head := self._on_disk(str(around / ".git" / "HEAD"))):
                with contextlib.suppress(OSError), open(head, "rb") as file:
                    named = re.fullmatch(rb"ref: refs/heads/([!-~]+)\s*", file.read(300))
                    return named[1].decode() if named else ""
        return ""

    def _names(self, folder: str) -> list[str]:
        place, names = self._on_disk(folder), []
        with contextlib.suppress(OSError):
            names = os.listdir(place)
        if self._box and place == self._box.on_disk("/tmp"):
            return list({*names, *self._box.shared})
        return names

    def _on_disk(self, path: str, *, follow: bool = True) -> str:
        """Links are followed here, since the system would follow one into the machine's /tmp."""
        if self._box is None or not self._box.tmp:
            return path
        folder, name = os.path.split(path)
        try:
            if folder not in self._real_folders:
                self._real_folders[folder] = self.real_path(folder)
            place = self._box.on_disk(os.path.join(self._real_folders[folder], name))
            if name in ("", ".", "..") or (follow and os.path.islink(place)):
                return self._box.on_disk(self.real_path(path))
        except (OSError, ValueError):
            return ""
        return place


_LOOKS: dict[str, Callable[[_Files, str], Any]] = {
    "real_path": _Files.real_path,
    "is_folder": _Files.is_folder,
    "exists": _Files.exists,
    "glob": _Files.glob,
    "branch": _Files.branch,
    "resolve": lambda _, path: os.path.realpath(path),
    "expand": lambda _, path: os.path.expanduser(path),
    "temp_folder": lambda *_: tempfile.gettempdir(),
    "ignores_case": lambda *_: sys.platform == "darwin",
}


def matches_glob(text: str, pattern: str) -> bool:
    # Each unclosed `[` stands for itself, and makes fnmatch read the rest of the pattern again.
    unclosed = pattern.count("[", pattern.rfind("]") + 1)
    return unclosed <= text.count("[") and fnmatchcase(text, pattern)


def machine() -> Disk:
    """The `Disk` from which links learn about this machine while they are built."""
    return _machine.get() or Disk()


@contextmanager
def on_machine(disk: Disk) -> Iterator[None]:
    """Make `machine()` return `disk`, so that its answers can be stored or replayed."""
    token = _machine.set(disk)
    try:
        yield
    finally:
        _machine.reset(token)
