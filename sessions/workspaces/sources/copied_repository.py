"""Making the repositories in a copied folder stand alone, without credentials."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sessions.workspaces.sources import lfs
from sessions.workspaces.sources.cloning import clone
from sessions.workspaces.sources.git import Git
from sessions.workspaces.sources.remote import Remote

# Other settings can hold a credential, name a program or lead back to the original.
_KEPT = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|symlinks|ignorecase|precomposeunicode"
    r"|autocrlf|eol|sparsecheckout\w*)|extensions\.\w+|user\.(name|email)"
    r"|remote\..+\.(url|fetch|promisor|partialclonefilter)|branch\..+\.(remote|merge)"
    r"|submodule\..+\.(url|active)"
)
_CREDENTIALS = re.compile(r"(?i)(?<=://)[^/]*:[^/]*@|(?:(?<=http://)|(?<=https://))[^/]*@")


def rewrite_config(git: Git, git_folder: Path) -> None:
    config = git_folder / "config"
    if not config.is_file():
        return
    # The folder's own repository is not opened: its settings are not yet safe.
    git = replace(git, env={"GIT_DIR": os.devnull})
    listed = git.run("config", "--file", config, "--no-includes", "--list", "--null").stdout
    config.unlink()
    config.touch()
    for entry in os.fsdecode(listed).split("\0"):
        key, has_value, value = entry.partition("\n")
        if _KEPT.fullmatch(key) and not _CREDENTIALS.search(key):
            value = _CREDENTIALS.sub("", value) if has_value else "true"
            git("config", "--file", config, "--add", "--", key, value)
    if (git_folder / "lfs/objects").is_dir() and lfs.is_installed():
        lfs.set_filter(git, config)


def adopt_worktree(source: Path, git: Git, protected: Sequence[Path]) -> None:
    """A linked worktree's history is kept elsewhere, so its copy gets a clone of it."""
    pointer = source / ".git"
    if not pointer.is_file() or (git.folder / ".git").exists():
        return
    kept_at = (source / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()).resolve()
    back = kept_at / "gitdir"
    # Only if that repository names this folder too: a .git file alone could point at any.
    if (
        any(kept_at.is_relative_to(own.resolve()) for own in protected)
        or not back.is_file()
        or (kept_at / os.fsdecode(back.read_bytes()).strip()).resolve() != pointer
    ):
        return
    beside = git.folder / ".git-clone"
    beside.mkdir()
    clone(replace(git, folder=beside, env={"GIT_ALLOW_PROTOCOL": "file"}), Remote(str(source)))
    (beside / ".git").rename(git.folder / ".git")
    beside.rmdir()
    git("remote", "remove", "origin")
    git("reset", "--quiet")
