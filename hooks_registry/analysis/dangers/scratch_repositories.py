"""Repositories in a temporary folder, where git can lose no more than an allowed `rm` would."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from hooks_registry.analysis.dangers.findings import Places
from hooks_registry.analysis.shell import UNKNOWN, ShellCommand, Word, parse_options
from hooks_registry.analysis.shell.arguments import GIT_OPTIONS
from hooks_registry.facts.scope import within

_ANOTHER_TREE = re.compile(
    r"GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE)\b|git-dir|--work-tree|core\.worktree|gitdir:", re.I
)
_ONE_TREE = re.compile(
    r"--git-dir[= ](\S{1,200})/\.git --work-tree[= ]\1(?= )"
    r"|--work-tree[= ](\S{1,200}) --git-dir[= ]\2/\.git(?= )"
)
"""These options name one folder, as -C would."""
_MAKING = "-b -o -c -j --branch --origin --config --depth --initial-branch --template --reference"


def leaves_its_folder(commands: Sequence[ShellCommand]) -> bool:
    """Whether the line may point git at another working tree than the one that it runs in."""
    return any(_ANOTHER_TREE.search(_ONE_TREE.sub("", command.source)) for command in commands)


def git_folder(command: ShellCommand) -> str:
    """The folder in which git runs, after each -C."""
    options = parse_options(command.arguments, GIT_OPTIONS, stop=0)
    folders = options.values("-C")
    if _ONE_TREE.search(command.source):
        folders += options.values("--work-tree")[-1:]
    parts = [command.folder, *(word.text for word in folders)]
    return UNKNOWN if any(UNKNOWN in part for part in parts[1:]) else os.path.join(*parts)


class ScratchRepositories:
    """Tells which git commands of one line work on a repository that is only a trial."""

    def __init__(self, commands: Sequence[ShellCommand], places: Places) -> None:
        self._places = places
        # After a link, a temporary path may lead anywhere.
        links = any(command.program in ("ln", "mount") for command in commands)
        self._sure = not (links or leaves_its_folder(commands))
        self._made: set[str] = set()
        self._adds_worktree = False
        self._worktrees: set[str] = set()
        self._remotes: dict[tuple[str, str], bool] = {}
        for command in commands:
            if command.program == "git":
                self._note(command)

    def holds_files(self, command: ShellCommand) -> bool:
        """Whether the working tree that the command changes is temporary."""
        return self._root(command) is not None

    def holds_history(self, command: ShellCommand) -> bool:
        """Whether its branches and stashes are too. A linked worktree shares another's."""
        root = self._root(command)
        if root is None or (self._adds_worktree and root not in self._made):
            return False
        marker = os.path.join(root, ".git")
        return not command.disk.exists(marker) or (
            command.disk.is_folder(marker) and self._is_temporary(command, marker)
        )

    def added_worktree(self, command: ShellCommand, name: str) -> bool:
        """Whether the line itself adds this working tree, in a temporary folder."""
        path = os.path.join(git_folder(command), name)
        is_new = path in self._worktrees and not command.disk.exists(path)
        return self._sure and is_new and self._is_temporary(command, path)

    def holds_remote(self, command: ShellCommand, remote: str) -> bool:
        """Whether a push goes to a temporary folder, by path or by a name that the line sets."""
        if remote.startswith(("/", ".")):
            path = os.path.join(git_folder(command), remote)
            return self._sure and self._is_temporary(command, path)
        return self._remotes.get((self._root(command) or "", remote), False)

    def _root(self, command: ShellCommand) -> str | None:
        folder = git_folder(command)
        if not (self._sure and self._is_temporary(command, folder)):
            return None
        real = PurePosixPath(command.disk.real_path(folder))
        for around in map(str, (real, *real.parents)):
            if around in self._made:
                return around
            if command.disk.exists(os.path.join(around, ".git")):
                return around if self._is_apart(command, around) else None
        return str(real) if self._is_apart(command, str(real)) else None

    def _is_apart(self, command: ShellCommand, root: str) -> bool:
        """What lies beside the workspace is another project, even if both are temporary."""
        parent = os.path.dirname(self._places.workspace)
        is_beside = parent not in ("/", "/tmp") and within(root, parent)
        return not is_beside and self._is_temporary(command, root)

    def _is_temporary(self, command: ShellCommand, path: str) -> bool:
        is_known = UNKNOWN not in path
        return is_known and self._places.of(command, Word(path), follow=True) == {"temporary"}

    def _note(self, command: ShellCommand) -> None:
        words = parse_options(command.arguments, GIT_OPTIONS, stop=0).operands
        action, *given = [w.text for w in words[:1]] + parse_options(words[1:], _MAKING).texts or [
            ""
        ]
        folder = git_folder(command)
        if action == "worktree":
            self._adds_worktree = True
            if given[1:] and given[0] == "add":
                self._worktrees.add(os.path.join(folder, given[1]))
        elif action == "init" or (action == "clone" and given):
            source = given.pop(0) if action == "clone" else ""
            name = given[0] if given else os.path.basename(source.rstrip("/")).removesuffix(".git")
            if self._is_temporary(command, path := os.path.join(folder, name)):
                self._made.add(root := command.disk.real_path(path))
                if source:
                    self._add_remote(command, root, "origin", source)
        elif action == "remote" and given[2:] and given[0] in ("add", "set-url"):
            self._add_remote(command, self._root(command) or UNKNOWN, given[1], given[2])

    def _add_remote(self, command: ShellCommand, root: str, name: str, url: str) -> None:
        path = os.path.join(git_folder(command), url)
        is_temporary = ":" not in url and self._is_temporary(command, path)
        self._remotes[root, name] = is_temporary and self._remotes.get((root, name), True)
