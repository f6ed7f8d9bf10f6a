"""What a box may not write in a workspace whose files other programs will obey."""

import contextlib
import os
from collections.abc import Iterator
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
_IN_GIT = ("commondir", "config", "config.worktree", "glab-cli/", "hooks/", "remotes/")
_ONLY_IN_THE_MAIN_GIT = ("objects/info/alternates", "worktrees/")
_DEPTH = 3
"""How many folders down other projects are looked for."""


def guarded_names(workspace: Path) -> list[str]:
    """At the top and in each repository, absent names count too."""
    found = [f"{workspace}/{name}" for name in SETTINGS]
    for folder, names in _folders(str(workspace), _DEPTH):
        found += [f"{folder}/{name}" for name in SETTINGS if name.rstrip("/") in names]
        if os.path.isdir(git := f"{folder}/.git"):
            found += [f"{git}/{name}" for name in _ONLY_IN_THE_MAIN_GIT]
            found += [f"{one}/{name}" for one in _git_folders(git) for name in _IN_GIT]
            found += [git] if os.path.islink(git) else []
        elif ".git" in names:
            found.append(git)
    return list(dict.fromkeys(found))


def _folders(folder: str, depth: int) -> Iterator[tuple[str, set[str]]]:
    with contextlib.suppress(OSError):
        entries = list(os.scandir(folder))
        yield folder, {entry.name for entry in entries}
        for entry in entries if depth else []:
            if entry.is_dir(follow_symlinks=False) and entry.name not in (".git", "node_modules"):
                yield from _folders(entry.path, depth - 1)


def _git_folders(git: str) -> Iterator[str]:
    """The repository's own, and those of its submodules."""
    yield git
    for folder, subfolders, files in os.walk(f"{git}/modules"):
        if "HEAD" in files:
            subfolders.clear()
            yield from _git_folders(folder)
