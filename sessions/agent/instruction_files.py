"""Finds the CLAUDE.md, AGENTS.md and rule files of a workspace, without reading them."""

import os
from collections import deque
from itertools import islice
from pathlib import Path

MAX_NAMES = 50_000

_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", ".claude/AGENTS.md")
_NOT_SEARCHED = {
    *(".git", ".hg", ".claude", ".cache", ".next", "__pycache__"),
    *("node_modules", "bower_components", ".yarn", ".pnpm-store"),
    *("site-packages", ".venv", "venv", ".tox", ".nox"),
    *("vendor", "third_party", "Pods", ".terraform"),
}


def find_instruction_files(workspace: Path) -> tuple[list[Path], bool]:
    """Returns the files, the shallowest first, and whether the whole tree was searched."""
    search = _Search(workspace)
    found: list[Path] = []
    pending = deque([str(workspace)])
    while pending and search.names_left:
        entries = search.entries(folder := pending.popleft())
        names = {entry.name for entry in entries}
        is_top = folder == str(workspace)
        if "pyvenv.cfg" in names and not is_top:
            continue
        if is_top or names & {*_NAMES, ".claude"}:
            found += filter(os.path.lexists, (Path(folder, name) for name in _NAMES))
            found += search.rules(Path(folder, ".claude/rules"))
        folders = (entry for entry in entries if entry.is_dir(follow_symlinks=False))
        pending += (entry.path for entry in folders if entry.name not in _NOT_SEARCHED)
    return found, search.names_left > 0


class _Search:
    def __init__(self, workspace: Path) -> None:
        self.names_left = MAX_NAMES
        self._workspace = workspace

    def entries(self, folder: str | Path) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                entries = list(islice(listing, self.names_left))
        except OSError:
            return []
        self.names_left -= len(entries)
        return sorted(entries, key=lambda entry: entry.name)

    def rules(self, top: Path) -> list[Path]:
        """A link to a folder outside the workspace is returned itself, so that it is reported."""
        found, seen, pending = [], set(), deque([top])
        while pending:
            path = pending.popleft()
            if not os.path.isdir(path):
                found += [path] if path.suffix == ".md" else []
            elif not (real := path.resolve()).is_relative_to(self._workspace):
                found.append(path)
            elif real not in seen:
                seen.add(real)
                pending += map(Path, self.entries(path))
        return found
