"""Finds a workspace's CLAUDE.md, AGENTS.md and rule files, and parses their `@imports`."""

import os
import re
from collections import deque
from itertools import islice
from pathlib import Path

from markdown_it import MarkdownIt

# Emphasis would cut up a path such as pkg/__init__.py.
_MARKDOWN = MarkdownIt().disable("emphasis")
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s#])+)")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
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


def text_and_imports(markdown: str) -> tuple[str, list[str]]:
    """Returns the text without its block-level comments, and each `@path` outside its code."""
    lines, prose = markdown.split("\n"), list[str]()
    blocks = _MARKDOWN.parse(markdown) if "@" in markdown or "<!--" in markdown else []
    for block in reversed(blocks):
        if block.type == "html_block" and block.map:
            start, end = block.map
            lines[start:end] = [html := _COMMENT.sub("", "\n".join(lines[start:end]))]
            prose.append(html)
        prose += [part.content for part in reversed(block.children or []) if part.type == "text"]
    paths = _IMPORT.findall("\n".join(reversed(prose)))
    # The punctuation of the sentence around a path is no part of it.
    cleaned = (path.replace("\\ ", " ").rstrip(".,;:!?)*") for path in paths)
    return "\n".join(lines).strip(), list(dict.fromkeys(filter(None, cleaned)))
