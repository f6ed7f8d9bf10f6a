"""Reading a Claude Code project for an import."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hooks_registry.errors import Invalid
from hooks_registry.registry.typed_entries import unquoted
from sessions.configuration.claude_code.conversion import convert
from sessions.configuration.claude_code.project import Project, read_folder
from sessions.configuration.files.preview import Incoming
from sessions.configuration.roots import allowed_folder


def project_under_a_root(*, folder: str) -> Project:
    """Reads a project whose path came in a request, and so must lie under a workspace root."""
    real = allowed_folder(unquoted(folder).rstrip("/").removesuffix("/.claude"), "folder")
    return read_folder(real, lambda reached: allowed_folder(str(reached), "folder"))


def with_plugins_under_a_root(*, project: Project, folders: Iterable[str]) -> Project:
    real = (allowed_folder(unquoted(each.strip()), "plugins") for each in folders if each.strip())
    return project.with_plugins(real, lambda reached: allowed_folder(str(reached), "plugins"))


def convert_project(*, project: Project, name: str = "") -> Incoming:
    workspace = _under_a_root(project.folder) if project.folder else None
    allowed = [plugin.folder for plugin in project.plugins if _under_a_root(plugin.folder)]
    name = name.strip() or project.name
    return convert(project, name=name, workspace=workspace, allowed_plugins=allowed)


def _under_a_root(folder: Path) -> Path | None:
    with suppress(Invalid):
        return allowed_folder(str(folder))
    return None
