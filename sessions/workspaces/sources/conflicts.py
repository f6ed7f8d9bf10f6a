"""What an agent needs to resolve a push's conflicts, made in a clone that it never touches."""

from collections.abc import Callable
from typing import NamedTuple

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources.git import Git
from sessions.workspaces.sources.merging import MARKER, MergeConflict, entries, merge, paths
from sessions.workspaces.sources.pushing import Proposal, find_sides, without_network

COMMITS_SHOWN = 100


class ConflictedFile(NamedTuple):
    path: str
    content: bytes | None
    """Both sides between markers, or else the branch's version. None if the branch deleted it."""
    executable: bool
    marked: bool


class Conflicts(NamedTuple):
    tip: str
    files: list[ConflictedFile]
    commits: bytes
    """The branch's commits that the run has not seen, with their diffs."""


def find_conflicts(connected: Git, proposal: Proposal, hides: Callable[[str], bool]) -> Conflicts:
    """`hides` tells the paths that are closed to the agent, whose diffs are left out."""
    git, sides = without_network(connected), find_sides(connected, proposal)
    if sides.tip is None:
        raise HookboardError(f"The remote has no branch {proposal.branch}.")
    try:
        merge(git, sides.base, sides.ours, sides.tip, branch=proposal.branch)
        conflicted = []
    except MergeConflict as conflict:
        conflicted = conflict.paths
    ours, theirs = entries(git, sides.ours, "-t"), entries(git, sides.tip, "-t")
    files = []
    for path in conflicted:
        if hides(path):
            raise HookboardError(f"{path!r} is closed to the agent now. Resolve it on the branch.")
        modes = {side[path][:6] for side in (ours, theirs) if path in side}
        if not (modes and modes <= {"100644", "100755"} and path.isprintable()):
            raise HookboardError(
                f"The conflict in {path!r} involves a link, a folder or an unusual name, so the "
                "agent cannot be given it. Launch a run on the branch, or push to a new one."
            )
        files.append(_conflicted_file(git, path, on_branch=path in theirs, in_run=path in ours))
    return Conflicts(sides.tip, files, _new_commits(git, proposal, sides.tip, hides))


def _conflicted_file(git: Git, path: str, *, on_branch: bool, in_run: bool) -> ConflictedFile:
    file = git.folder / path
    if not on_branch:
        return ConflictedFile(path, None, False, False)
    marked = in_run and bool(MARKER.search(file.read_bytes()))
    if not marked:
        git("checkout", "on-the-branch", "--", f":(literal){path}")
    return ConflictedFile(path, file.read_bytes(), bool(file.stat().st_mode & 0o100), marked)


def _new_commits(git: Git, proposal: Proposal, tip: str, hides: Callable[[str], bool]) -> bytes:
    own = {each.commit for each in proposal.earlier if each.patch}
    walk = ("--first-parent", "--reverse", f"--max-count={COMMITS_SHOWN}")
    listed = git("rev-list", *walk, tip, "--not", proposal.parent).split()
    if not (commits := [commit for commit in listed if commit not in own]):
        return b""
    show = ("show", "--diff-merges=first-parent", "--no-renames", *commits)
    touched = {path.lstrip("\n") for path in paths(git, *show, "--name-only", "--format=")}
    closed = [f":(exclude,literal){path}" for path in touched if path and hides(path)]
    return git.run(*show, "--", ".", *closed).stdout
