"""What a session leaves outside its run folder, and removing it."""

import contextlib
import json
import logging
import os
import shutil
from collections import defaultdict
from pathlib import Path

from sessions.isolation.box.client import show_saved_results
from sessions.isolation.box.launch import Box, unended_mark
from sessions.isolation.folders import Folders
from sessions.isolation.proxy import close_proxies, open_box_proxy
from sessions.isolation.reach import Reach

logger = logging.getLogger(__name__)


def take_inventory(folders: Folders, mounted: Reach | None) -> None:
    """Create the absent writable folders so they can be mounted, and list them for `tidy`."""
    # A name with a suffix is taken for a file.
    wanted = (
        [one for one in mounted.in_workspace(mounted.writable) if not one.suffix] if mounted else []
    )
    needed = {part for path in wanted for part in (path, *path.parents)}
    absent = sorted(str(path) for path in needed if not os.path.lexists(path))
    lasting = None if folders.config == folders.configs else str(folders.config)
    inventory = {"absent": absent, "config": lasting, "results": str(folders.own_results)}
    folders.inventory.write_text(json.dumps(inventory), encoding="utf-8")
    for path in absent:
        os.makedirs(path, exist_ok=True)


def tidy(run_dir: Path) -> None:
    """Remove what a session left outside `run_dir`. Call it once the agent has ended."""
    folders = Folders(run_dir)
    if os.path.exists(unended_mark(str(folders.plan))):
        _undo_what_a_killed_box_left(folders)
    close_proxies(folders)
    shutil.rmtree(folders.temp, ignore_errors=True)
    try:
        inventory = json.loads(folders.inventory.read_text(encoding="utf-8"))
    except (FileNotFoundError, json.JSONDecodeError):
        return
    for path in sorted(inventory["absent"], reverse=True):
        with contextlib.suppress(OSError):
            if path == os.path.realpath(path):
                os.rmdir(path)
    if config := inventory.get("config"):
        show_saved_results(config, inventory["results"])
        _keep_only_saved_results(Path(config))
    folders.inventory.unlink(missing_ok=True)


def _undo_what_a_killed_box_left(folders: Folders) -> None:
    """Start a box and end it at once. The clean-up needs git, which may run only in a box."""
    with contextlib.suppress(OSError):
        folders.outputs.mkdir(mode=0o700, parents=True, exist_ok=True)
        open_box_proxy(folders, domains=[], environ={})
        if cause := Box(str(folders.plan), defaultdict(str)).end():
            logger.warning("A workspace could not be tidied. %s", cause)


def _keep_only_saved_results(config: Path) -> None:
    """Delete the rest of the CLI's folder, which holds the conversation unencrypted."""
    for folder, subfolders, files in os.walk(config, topdown=False):
        if Path(folder).relative_to(config).parts[3:4] != ("tool-results",):
            for path in (Path(folder, name) for name in (*subfolders, *files)):
                with contextlib.suppress(OSError):
                    path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
