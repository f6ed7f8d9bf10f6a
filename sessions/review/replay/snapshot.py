"""A disk that answers from the facts on record."""

import posixpath
from collections.abc import Mapping
from typing import Any

from hooks_registry.facts.disk import Disk
from hooks_registry.facts.scope import within
from sessions.agent.guard_snapshot import GuardSnapshot

_USUAL = {"temp_folder": "/tmp", "ignores_case": False}


class RecordedDisk(Disk):
    """Answers from the record, and never from this machine.

    Where the record has no answer, it takes the path as written and notes that it guessed.
    """

    def __init__(self, facts: Mapping[str, Any], snapshot: GuardSnapshot, cwd: str = "/") -> None:
        super().__init__()
        self._recorded, self._snapshot, self._cwd = facts, snapshot, cwd
        self.guessed = False

    def _look(self, question: str, path: str) -> Any:
        key = f"{question} {path}"
        if key in self._recorded:
            return self._recorded[key]
        if question in ("real_path", "resolve"):
            return self._followed(path)
        if question in ("exists", "is_folder") and self._is_known_folder(path):
            return True
        self.guessed = True
        if question == "expand":
            home = self._snapshot.machine.get("expand ~", self._snapshot.home)
            return home + path[1:] if path.partition("/")[0] == "~" else path
        return [] if question == "glob" else _USUAL.get(question, False)

    def _is_known_folder(self, path: str) -> bool:
        path = posixpath.normpath(path)
        return within(self._snapshot.workspace, path) or within(self._cwd, path)

    def _followed(self, path: str) -> str:
        """Resolves `path` through the symbolic links that are on record."""
        head, rest = posixpath.normpath(path), list[str]()
        while (real := self._known_real_path(head)) is None and head.strip("/"):
            head, name = posixpath.split(head)
            rest.insert(0, name)
        self.guessed |= bool(rest)
        return posixpath.join(real or head, *rest)

    def _known_real_path(self, path: str) -> str | None:
        if path in (self._snapshot.workspace, self._snapshot.home):
            return path
        found = self._recorded.get(f"real_path {path}")
        return found or self._snapshot.machine.get(f"resolve {path}")
