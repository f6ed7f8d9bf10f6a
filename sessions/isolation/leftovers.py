"""The placeholders that the sandbox needs in a workspace, and removing them."""

import contextlib
import json
import os
import shutil
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from sessions.isolation.folders import Folders

# To keep a command from creating these, the sandbox mounts over a stand-in of each name.
PLACEHOLDERS = (
    ".bash_profile",
    ".bashrc",
    ".gitconfig",
    ".gitmodules",
    ".idea",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode",
    ".zprofile",
    ".zshrc",
)
# The same in the workspace's .claude folder.
SETTINGS_PLACEHOLDERS = (
    "agents",
    "commands",
    "hooks",
    "launch.json",
    "loop.md",
    "output-styles",
    "routines",
    "scheduled_tasks.json",
    "settings.json",
    "settings.local.json",
    "skills",
    "workflows",
)
# The same in each repository, children before their folders.
GIT_PLACEHOLDERS = (
    "NOTES_MERGE_WORKTREE",
    "config.lock",
    "config.worktree",
    "glab-cli",
    "info/.claude-sandbox-noreplace",
    "lfs/tmp/.claude-sandbox-noreplace",
    "lfs/tmp",
    "lfs/.claude-sandbox-noreplace",
    "lfs",
    "objects/info/.claude-sandbox-noreplace",
    "objects/info/alternates",
    "objects/info/commit-graphs/.claude-sandbox-noreplace",
    "objects/info/commit-graphs",
    "remotes",
    "worktrees",
)


def take_inventory(folders: Folders, *, workspace: Path, mounts: Iterable[Path]) -> None:
    """Note the workspace, and which of `mounts` and their folders the sandbox has to create."""
    needed = {part for path in mounts for part in (path, *path.parents)}
    absent = sorted((str(path) for path in needed if not os.path.lexists(path)), reverse=True)
    folders.inventory.write_text(json.dumps({"workspace": str(workspace), "absent": absent}))


def make_placeholders_readable(workspace: Path) -> None:
    """Put an empty file wherever the sandbox would put a device that nothing can open.

    The sandbox keeps such a file read-only instead, and `tidy` removes it. That would also lift
    another session's mount on it, so this is only for a session that has the workspace alone.
    """
    if sys.platform != "linux":
        return
    with contextlib.suppress(OSError):
        (workspace / ".claude").mkdir()
    settings = (f".claude/{name}" for name in SETTINGS_PLACEHOLDERS)
    for name in (*PLACEHOLDERS, *settings, ".git/config.lock"):
        path = workspace / name
        if str(path) == os.path.realpath(path):
            with contextlib.suppress(OSError):
                path.touch(mode=0o444, exist_ok=False)


def tidy(run_dir: Path) -> None:
    """Remove what a session left outside `run_dir`. Call it once the agent has ended."""
    folders = Folders(run_dir)
    shutil.rmtree(folders.temp, ignore_errors=True)
    try:
        began = folders.inventory.stat().st_mtime_ns
        inventory = json.loads(folders.inventory.read_text())
    except (FileNotFoundError, json.JSONDecodeError):
        return
    for folder, subfolders, files in os.walk(inventory["workspace"]):
        for name in set(PLACEHOLDERS).intersection(files):
            _remove_if_empty(Path(folder, name), began, read_only=True)
        if ".git" in subfolders:
            subfolders.remove(".git")
            for name in GIT_PLACEHOLDERS:
                _remove_if_empty(Path(folder, ".git", name), began, read_only=False)
        if ".claude" in subfolders:
            settings = Path(folder, ".claude")
            for path in (*settings.glob("*"), settings):
                _remove_if_empty(path, began, read_only=True)
    for path in inventory["absent"]:
        _remove_if_empty(Path(path), began, read_only=True)
    folders.inventory.unlink(missing_ok=True)


def _remove_if_empty(path: Path, began: int, *, read_only: bool) -> None:
    """With `read_only`, spare a file that can be written: someone made it, not a mount."""
    with contextlib.suppress(OSError):
        status = path.lstat()
        if status.st_ctime_ns < began or str(path) != os.path.realpath(path):
            return
        if stat.S_ISDIR(status.st_mode):
            path.rmdir()
        elif status.st_size == 0 and not (read_only and status.st_mode & stat.S_IWUSR):
            path.unlink()
