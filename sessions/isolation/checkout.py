"""What a box may not write in a workspace whose files other programs will obey."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

# A name that ends in a slash is a folder.
SETTINGS = (
    ".bash_profile",
    ".bashrc",
    ".claude/",
    ".gitconfig",
    ".gitmodules",
    ".idea/",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode/",
    ".zprofile",
    ".zshrc",
)
_IN_A_WORKTREE = ("commondir", "config.worktree")
_IN_GIT = (*_IN_A_WORKTREE, "branches/", "config", "glab-cli/", "hooks/", "remotes/")
_DEPTH = 3
"""How many folders down other projects are looked for."""


def guarded_names(workspace: Path) -> list[str]:
    """The settings files and git internals in a workspace, with those that could be created."""
    found = [f"{workspace}/{name}" for name in SETTINGS]
    for folder, names in _folders(str(workspace), _DEPTH):
        found += [f"{folder}/{name}" for name in SETTINGS if name.rstrip("/") in names]
        if os.path.isdir(git := f"{folder}/.git"):
            found += [*_in_git(git), f"{git}/worktrees/", *([git] if os.path.islink(git) else [])]
        elif ".git" in names:
            found += [git, *_behind(git)]
    # What a link names may not exist yet.
    links = [name for name in found if os.path.islink(name.rstrip("/"))]
    found += [os.path.realpath(name) + "/" * name.endswith("/") for name in links]
    return list(dict.fromkeys(found))


def stray_heads(guarded: Iterable[str]) -> list[str]:
    """Where a new file named HEAD would let a repository's own folder pass for its `.git`."""
    folders = (name.removesuffix("/config") for name in guarded)
    heads = (f"{one.removesuffix('/.git')}/HEAD" for one in folders if one.endswith("/.git"))
    return [head for head in dict.fromkeys(heads) if not os.path.lexists(head)]


def _in_git(git: str) -> list[str]:
    names = [f"{one}/{name}" for one in _git_folders(git) for name in _IN_GIT]
    return [*names, f"{git}/objects/info/alternates"]


def _behind(link: str) -> list[str]:
    """The guarded paths in the git directory that a submodule's or worktree's `.git` names."""
    try:
        named = os.fsdecode(Path(link).read_bytes()) if os.path.isfile(link) else ""
        git = Path(link).parent.joinpath(named.removeprefix("gitdir:").strip()).resolve()
        if not named or not (git / "HEAD").is_file():
            return []
    except (OSError, ValueError):
        return []
    if git.parent.name != "worktrees":
        return _in_git(str(git))
    others = [f"{one}/{name}" for one in git.parent.iterdir() for name in _IN_A_WORKTREE]
    return [*others, *_in_git(str(git.parents[1]))]


def _folders(folder: str, depth: int) -> Iterator[tuple[str, set[str]]]:
    with contextlib.suppress(OSError):
        entries = list(os.scandir(folder))
        yield folder, {entry.name for entry in entries}
        for entry in entries if depth else []:
            if entry.is_dir(follow_symlinks=False) and entry.name not in (".git", "node_modules"):
                yield from _folders(entry.path, depth - 1)


def _git_folders(git: str) -> Iterator[str]:
    """A repository's git directory, and those of its submodules."""
    yield git
    for folder, subfolders, files in os.walk(f"{git}/modules"):
        if "HEAD" in files:
            subfolders.clear()
            yield from _git_folders(folder)
