"""The files of a Claude Code project."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hooks_registry.errors import HookboardError
from sessions.configuration.claude_code.plugin import (
    HOOKS,
    MANIFEST,
    Admit,
    Plugin,
    as_name,
    is_plugin,
    read_plugin,
    refuse_marketplace,
)
from sessions.configuration.files.file import Document

SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
SERVERS = ".mcp.json"
AGENTS = ".claude/agents/"
EXTRAS = (".claude/skills", ".claude/commands", ".claude/rules", ".claude/output-styles")
MAX_AGENTS = 200
MAX_PLUGINS = 50


@dataclass(frozen=True)
class Project:
    name: str
    documents: list[Document]
    """The project's parsed files, each named by its path in the project."""
    folder: Path | None = None
    extras: list[str] = field(default_factory=list)
    plugins: list[Plugin] = field(default_factory=list)

    def with_plugins(self, folders: Iterable[Path], admit: Admit = lambda real: None) -> "Project":
        plugins = {plugin.folder: plugin for plugin in self.plugins}
        for folder in folders:
            plugin = read_plugin(folder, admit)
            plugins[plugin.folder] = plugin
            if len(plugins) > MAX_PLUGINS:
                raise HookboardError(f"A spec can be imported with {MAX_PLUGINS} plugins at most.")
        return replace(self, plugins=list(plugins.values()))

    def named(self, *names: str) -> list[Document]:
        return [each for name in names for each in self.documents if each.name == name]

    @property
    def agents(self) -> list[Document]:
        return [each for each in self.documents if each.name.startswith(AGENTS)]


def is_claude_code(data: Any) -> bool:
    """Whether a file is Claude Code's. Hookboard's have only lists, under `hooks` and `specs`."""
    if not isinstance(data, dict) or "specs" in data:
        return False
    hooks = data.get("hooks")
    if isinstance(hooks, dict):
        return all(re.fullmatch(r"[A-Z][A-Za-z]+", str(event)) for event in hooks)
    return hooks is None and bool(data.keys() & {"permissions", "mcpServers", "env"})


def read_folder(folder: Path, admit: Admit = lambda real: None) -> Project:
    """Reads a project, a plugin, or a folder that is both."""
    folder = folder.parent if folder.name in (".claude", ".claude-plugin") else folder
    plugins = [read_plugin(folder, admit)] if is_plugin(folder) else []
    for inner in (folder / ".claude", folder / AGENTS):
        if inner.is_dir():
            admit(inner.resolve())
    documents = []
    paths = [folder / name for name in (SETTINGS if plugins else (*SETTINGS, SERVERS))]
    for path in [*paths, *sorted((folder / AGENTS).rglob("*.md"))[: MAX_AGENTS + 1]]:
        if path.is_file():
            admit(path.resolve().parent)
            documents.append(Document.read(path, path.relative_to(folder).as_posix()))
        elif path.is_symlink() or path.exists():
            raise HookboardError(f"{path} is not a file that can be read.")
    if plugins and not documents:
        return Project(plugins[0].name, [], plugins=plugins)
    if not documents:
        refuse_marketplace(folder)
        raise HookboardError(
            f"{folder} has no {SETTINGS[0]}, {AGENTS.rstrip('/')} or {SERVERS}, and is no plugin."
        )
    extras = [name for name in EXTRAS if (folder / name).is_dir()]
    return Project(as_name(folder.name), documents, folder, extras, plugins)


def project_of_file(path: Path, document: Document) -> Project | None:
    """The project or plugin that one of its JSON files stands for. None for any other file."""
    if path.name == SERVERS:
        return read_folder(path.parent)
    if f"{path.parent.name}/{path.name}" in SETTINGS:
        return read_folder(path.parent)
    if f"{path.parent.name}/{path.name}" in (HOOKS, MANIFEST):
        return read_folder(path.parent.parent)
    if not is_claude_code(data := document.data()):
        return None
    name = SERVERS if data.keys() == {"mcpServers"} else SETTINGS[0]
    return Project(as_name(path.parent.name), [Document(name, document.content)])
