"""What is dangerous about a command, and the kinds of place that its paths lead to."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from hooks_registry.analysis.shell import UNKNOWN, ShellCommand, Word
from hooks_registry.facts.disk import machine
from hooks_registry.facts.scope import within

GENERATED = frozenset(
    {"node_modules", ".venv", "venv", "build", "_build", "dist", "target", "out", "coverage"}
    | {"__pycache__", ".cache", ".tox", ".terraform", ".build", ".next", "deps", "_deps", "Pods"}
)
"""Folders that a build or a package manager fills again."""

_TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/private/var/folders", "/dev/shm")
_CACHES = (".cache", ".local", ".npm", ".yarn", ".pnpm-store")
_GIT_HOOKS = re.compile(r"/\.git/hooks(/[^/]*)?$")
_EVERYTHING = re.compile(rf"(/(\.?[*{UNKNOWN}]+|\*\.\*|\.\[[!^]\.\]\*|\.\?\?\*))+$")


class Danger(NamedTuple):
    """One objection to a command: what it does, and what the model should do instead."""

    group: str
    does: str
    """Completes "The command …"."""
    instead: str
    asks: bool = False
    unsure: bool = False


@dataclass(frozen=True)
class Places:
    """Classifies the paths in a command by how much would be lost with them."""

    workspace: str
    home: str
    private: bool = False
    """Whether the workspace holds only this run's work."""
    own_home: bool = False
    """Whether the home folder was made for this run, so that its caches are only this run's."""
    own_tmp: bool = False
    """Whether /tmp is the run's own, so that all of it may go."""

    def of(self, command: ShellCommand, word: Word, *, follow: bool = False) -> set[str]:
        """Where a word leads: unknown, outside, temporary, git, workspace (all of it) or inside."""
        return set(map(self._place, _reached(command, word, follow))) or {"unknown"}

    def _place(self, path: str) -> str:
        whole = _whole(path)
        if whole == self.workspace:
            return "unknown" if UNKNOWN in path else "workspace"
        if within(path, self.workspace):
            ours = ".git" in path[len(self.workspace) :].split("/")
            ours = ours and not (self.private and _GIT_HOOKS.search(path))
            return "git" if ours and not path.endswith((".lock", ".sample")) else "inside"
        if self.own_home and any(within(path, f"{self.home}/{name}") for name in _CACHES):
            return "temporary"
        # A home, or the workspace's parent, is precious even in a temporary folder.
        homes = (self.home, machine().expand("~"))
        if within(self.workspace, whole) or any(within(path, h) or within(h, whole) for h in homes):
            return "outside"
        folders = (*_TEMPORARY, machine().temp_folder())
        only_part = whole not in folders or (self.own_tmp and whole == "/tmp")
        temporary = only_part and any(within(path, folder) for folder in folders)
        return "temporary" if temporary else "outside"


def wholes(command: ShellCommand, word: Word) -> set[str]:
    """The files and folders that a word covers entirely, as `build/*` covers `build`."""
    return {_whole(path) for path in _reached(command, word, False) if UNKNOWN not in path}


def _whole(path: str) -> str:
    return _EVERYTHING.sub("", path) or "/"


def _reached(command: ShellCommand, word: Word, follow: bool) -> list[str]:
    path = command.absolute(word)
    if command.remote or path.startswith(UNKNOWN):
        return []
    paths = [path, *(command.paths(word) or [])] if word.pattern else [path]
    return [_real(command, path, follow) for path in paths]


def _real(command: ShellCommand, path: str, follow: bool) -> str:
    folder, name = os.path.split(path)
    if follow or name in ("", ".", ".."):
        return command.disk.real_path(path)
    return os.path.join(command.disk.real_path(folder), name)
