"""Reading a Claude Code project for an import."""

from contextlib import suppress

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


def convert_project(*, project: Project, name: str = "") -> Incoming:
    workspace = None
    if project.folder:
        with suppress(Invalid):
            workspace = allowed_folder(str(project.folder))
    return convert(project, name=name.strip() or project.name, workspace=workspace)
