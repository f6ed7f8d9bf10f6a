"""Merging a run's changes with what others pushed, in a clone that no agent has touched."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources.git import Git, GitFailed, reason

_CONFIG = {
    "user.name": "Hookboard",
    "user.email": "hookboard@localhost",
    "merge.directoryRenames": "false",
}
MARKER = re.compile(rb"(?m)^(?:<{7,} HEAD|>{7,} on-the-branch)\b")
_NAMED_CONFLICTS = 10


class MergeConflict(HookboardError):
    def __init__(self, branch: str, conflicts: list[str]) -> None:
        self.paths = conflicts
        named = os.fsencode(", ".join(conflicts[:_NAMED_CONFLICTS])).decode(errors="replace")
        if (more := len(conflicts) - _NAMED_CONFLICTS) > 0:
            named += f" and {more:,} more"
        super().__init__(
            f"New commits on {branch} conflict with the run's changes in {named}. "
            "Nothing was pushed."
        )


def paths(git: Git, command: str, *arguments: str) -> list[str]:
    printed = git.run(command, "-z", *arguments).stdout
    return [os.fsdecode(path) for path in printed.split(b"\0")[:-1]]


def empty_checkout(git: Git) -> None:
    git("read-tree", "--empty")
    git("clean", "-ffdxq")


def merge(git: Git, base: str, ours: str, tip: str, *, branch: str) -> str:
    """The tree of `tip` with the changes from `base` to `ours`.

    After a `MergeConflict`, the clone's files and index show the conflicts.
    """
    theirs = git("rev-parse", f"{tip}^{{tree}}")
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    git = replace(git, config=_CONFIG)
    # Three made-up commits give git the base that it should use.
    root = git("commit-tree", base, "-m", "Base")
    own = git("commit-tree", ours, "-p", root, "-m", "Ours")
    git("tag", "--force", "on-the-branch", git("commit-tree", theirs, "-p", root, "-m", "Theirs"))
    # A merge follows renames. A conflict is found again without, under the run's own paths.
    for options in ((), ("--strategy=recursive", "--strategy-option=no-renames")):
        empty_checkout(git)
        git("checkout", "--quiet", "--force", "--detach", own)
        done = git.run("merge", "--no-commit", "--no-ff", *options, "on-the-branch", check=False)
        if not done.returncode:
            return git("write-tree")
    if conflicts := paths(git, "diff", "--name-only", "--diff-filter=U"):
        raise MergeConflict(branch, conflicts)
    raise GitFailed(reason(done.stdout + done.stderr))


def entries(git: Git, tree: str, *options: str) -> dict[str, str]:
    """Each path's mode, type and object id, as `ls-tree` prints them."""
    rows = (row.split("\t", 1) for row in paths(git, "ls-tree", "-r", *options, tree))
    return {path: entry for entry, path in rows}


def with_files_of(git: Git, tree: str, commit: str, names: Sequence[str]) -> str:
    """`tree`, with the named files as `commit` has or lacks them."""
    found, absent = entries(git, commit), f"0 {'0' * len(commit)}"
    rows = (os.fsencode(f"{found.get(name, absent)}\t{name}\0") for name in names)
    git("read-tree", tree)
    git("update-index", "--replace", "-z", "--index-info", input=b"".join(rows))
    return git("write-tree")


def refuse_markers(git: Git, ours: str, tip: str, names: Sequence[str]) -> None:
    """Refuses files that still hold the conflict markers that `merge` wrote."""

    def markers(tree: str, name: str) -> int:
        content = git.run("cat-file", "blob", f"{tree}:{name}", check=False).stdout
        return len(MARKER.findall(content))

    for name in names:
        if (count := markers(ours, name)) and count > markers(tip, name):
            raise HookboardError(
                f"{name} still has conflict markers. Have the agent resolve them in a follow-up."
            )
