"""The files of a Claude Code plugin."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hooks_registry.errors import HookboardError
from sessions.configuration.claude_code.formats import Manifest, SettingsModel, read
from sessions.configuration.files.file import Document

MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
HOOKS = "hooks/hooks.json"
ROOT = "${CLAUDE_PLUGIN_ROOT}"
MAX_FILES = 200
"""Of each sort: subagents, skills, and files of hooks or servers."""
_EXTRAS = ("commands", "output-styles", "workflows", "bin", ".lsp.json", "settings.json")

Admit = Callable[[Path], object]
"""May refuse a real folder, as a symlink can leave the one that was given."""


@dataclass(frozen=True)
class Plugin:
    name: str
    folder: Path
    hooks: list[Document]
    servers: list[Document]
    agents: list[Document]
    skills: list[Path]
    extras: list[str]
    """Its parts that have no equivalent."""


def is_plugin(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (MANIFEST, HOOKS))


def refuse_marketplace(folder: Path) -> None:
    if (folder / MARKETPLACE).is_file():
        raise HookboardError(f"{folder} is a marketplace. Give the folder of one of its plugins.")


def read_plugin(folder: Path, admit: Admit = lambda real: None) -> Plugin:
    """Reads a plugin's usual places, and those that its manifest adds."""
    if not is_plugin(folder):
        refuse_marketplace(folder)
        raise HookboardError(f"{folder} is not a plugin: it has no {MANIFEST} or {HOOKS}.")
    folder = folder.resolve()

    def inside(path: Path) -> Path:
        admit(path.resolve() if path.is_dir() else path.resolve().parent)
        return path

    def document(path: Path) -> Document:
        if not inside(path).is_file():
            raise HookboardError(f"{path} is not a file that can be read.")
        return Document.read(path, f"{folder.name}/{path.relative_to(folder).as_posix()}")

    def places(usual: str, added: Any) -> Iterator[Path]:
        paths = [folder / usual] if os.path.lexists(folder / usual) else []
        for entry in (each for each in _listed(added) if isinstance(each, str)):
            path = folder / entry.removeprefix(f"{ROOT}/")
            if ".." in path.parts or not path.is_relative_to(folder) or "\0" in entry:
                raise HookboardError(f"{MANIFEST} names {entry}, which is outside the plugin.")
            paths.append(path)
        return map(inside, dict.fromkeys(_few(paths, folder)))

    def json_files(usual: str, added: Any, key: str) -> list[Document]:
        found = [document(path) for path in places(usual, added)]
        inline = [json.dumps(each).encode() for each in _listed(added) if isinstance(each, dict)]
        found += [Document(f"{folder.name}/{MANIFEST}", content) for content in inline]
        return [_under(key, each) for each in found]

    has_manifest = (folder / MANIFEST).is_file()
    manifest = read(Manifest, document(folder / MANIFEST)) if has_manifest else Manifest()
    agents = [
        file
        for path in places("agents", manifest.agents)
        for file in (sorted(path.rglob("*.md")) if path.is_dir() else [path])
    ]
    skills = [
        inside(file).parent
        for path in places("skills", manifest.skills)
        for file in list(path.glob("SKILL.md")) or sorted(path.glob("*/SKILL.md"))
    ]
    extras = [name for name in _EXTRAS if (folder / name).exists()]
    extras += [key for key in manifest.other_keys() if key in Manifest.UNSUPPORTED]
    return Plugin(
        name=as_name(manifest.name or folder.name),
        folder=folder,
        hooks=json_files(HOOKS, manifest.hooks, "hooks"),
        servers=json_files(".mcp.json", manifest.mcp_servers, "mcpServers"),
        agents=[document(path) for path in dict.fromkeys(_few(agents, folder))],
        skills=list(dict.fromkeys(_few(skills, folder))),
        extras=list(dict.fromkeys(extras)),
    )


def as_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", text)[:64].strip("-._") or "claude-code"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _few(paths: list[Path], folder: Path) -> list[Path]:
    if len(paths) > MAX_FILES:
        raise HookboardError(f"{folder} has more than {MAX_FILES} subagents, skills or hook files.")
    return paths


def _under(key: str, document: Document) -> Document:
    """A plugin may list its servers or events with no `key` around them."""
    data = read(SettingsModel, document).model_extra or {}
    bare = {name: value for name, value in data.items() if isinstance(value, dict | list)}
    return document if key in data else Document(document.name, json.dumps({key: bare}).encode())
