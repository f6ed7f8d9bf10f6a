"""A copy of a folder that leads nowhere back to it."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources.cloning import Origin, commit_of, current_branch, position
from sessions.workspaces.sources.copied_repository import adopt_worktree, rewrite_config
from sessions.workspaces.sources.git import Git, is_git_folder

MAX_BYTES = 5 * 2**30
MAX_ENTRIES = 500_000
_CHUNK = 2**17
# These name the original's other worktrees, or may repeat a URL with its password.
_LEFT_IN_GIT_FOLDERS = {
    "worktrees",
    "commondir",
    "logs",
    "FETCH_HEAD",
    "config.worktree",
    "index.lock",
}


def copy_folder(source: Path, git: Git, protected: Sequence[Path]) -> Origin:
    """Copy `source` into `git.folder`, without the protected paths."""
    target = git.folder
    own = {os.path.realpath(path) for path in (*protected, target)}
    entries = _within_limits(source, git, own)
    for name, found in entries:
        git.raise_if_abandoned()
        if stat.S_ISDIR(found.st_mode):
            (target / name).mkdir()
        elif stat.S_ISLNK(found.st_mode):
            (target / name).symlink_to(os.readlink(source / name))
        else:
            _copy_file(source / name, target / name, found, git)
    for name, found in reversed(entries):
        if stat.S_ISDIR(found.st_mode):
            # The owner keeps full access, or the workspace could never be removed.
            (target / name).chmod(found.st_mode & 0o777 | 0o700)
            if ".git" in name and is_git_folder(target / name):
                rewrite_config(git, target / name)
    adopt_worktree(source, git, protected)
    commit, branch = _head(git)
    return Origin(f"Copied {source}{position(commit, branch)}", commit, branch)


def _head(git: Git) -> tuple[str | None, str | None]:
    if not is_git_folder(git.folder / ".git"):
        return None, None
    return commit_of(git, "HEAD"), current_branch(git)


def _within_limits(source: Path, git: Git, own: set[str]) -> list[tuple[str, os.stat_result]]:
    entries, size = [], 0
    for name, found in _walk(source, own):
        git.raise_if_abandoned()
        entries.append((name, found))
        size += found.st_size if stat.S_ISREG(found.st_mode) else 0
        if size > MAX_BYTES or len(entries) > MAX_ENTRIES:
            raise HookboardError(
                f"{source} is too large to copy: the limit is {MAX_BYTES / 2**30:g} GiB and "
                f"{MAX_ENTRIES:,} files. Clone it with a git workspace, or work in place."
            )
    return entries


def _walk(source: Path, own: set[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Each folder comes before what it holds."""
    folders = [""]
    while folders:
        folder = folders.pop()
        of_git = ".git" in folder and is_git_folder(source / folder)
        for entry in list(os.scandir(source / folder)):
            if entry.path in own or (of_git and entry.name in _LEFT_IN_GIT_FOLDERS):
                continue
            name, found = os.path.join(folder, entry.name), entry.stat(follow_symlinks=False)
            if stat.S_ISDIR(found.st_mode):
                folders.append(name)
            elif not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)) or (
                entry.name == ".git" and not _points_inside(source, name)
            ):
                continue
            yield name, found


def _points_inside(source: Path, name: str) -> bool:
    """Whether a .git file points inside the copy. Any other would lead git to the original."""
    if (source / name).is_symlink():
        return False
    pointer = os.fsdecode((source / name).read_bytes()).removeprefix("gitdir:").strip()
    leads_to = os.path.normpath(os.path.join(os.path.dirname(name), pointer))
    return not leads_to.startswith(("/", ".."))


def _copy_file(source: Path, target: Path, listed: os.stat_result, git: Git) -> None:
    with open(os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as reading:
        # An agent working in place could have swapped a folder for a link since the walk.
        if not os.path.samestat(os.fstat(reading.fileno()), listed):
            raise HookboardError(f"{source} was replaced while it was being copied. Try again.")
        with target.open("xb") as writing:
            while chunk := reading.read(_CHUNK):
                git.raise_if_abandoned()
                writing.write(chunk)
    target.chmod(listed.st_mode & 0o777)
    os.utime(target, ns=(listed.st_atime_ns, listed.st_mtime_ns))
