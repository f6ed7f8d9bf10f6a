"""The commands that move hooks and specs in and out: `import` and `export`."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from dashboard.accounts.services import first_admin
from dashboard.cli.commands.without_server import BAD_INPUT
from dashboard.cli.launcher.migration import migrate
from dashboard.installation import SetupError
from hooks_registry.errors import HookboardError, Invalid
from sessions.base.encryption import WrongKey
from sessions.configuration.claude_code.project import Project, project_of_file, read_folder
from sessions.configuration.claude_code.services import convert_project
from sessions.configuration.files.file import Document
from sessions.configuration.files.parsing import MAX_BYTES
from sessions.configuration.files.preview import Incoming, Preview
from sessions.configuration.importing import apply_import, export_configuration, preview_import
from sessions.configuration.secrets import current_masker


def export(*, spec: str | None) -> int:
    """`hookboard export`: hooks and specs as YAML, and nothing else."""
    migrate()
    try:
        sys.stdout.buffer.write(export_configuration(spec=spec).encode())
        sys.stdout.buffer.flush()
    except OSError as error:
        raise SetupError(f"Cannot write the export ({error.strerror}).") from error
    except HookboardError as error:
        print(f"hookboard: {error}", file=sys.stderr)
        return BAD_INPUT
    return 0


def import_(*, file: Path, name: str, plugin: list[Path], dry_run: bool) -> int:
    """`hookboard import`: a file of hooks and specs, or a Claude Code project or plugin."""
    migrate()
    try:
        masker = current_masker()
    except WrongKey as error:
        raise SetupError(str(error)) from None
    service = preview_import if dry_run else apply_import
    try:
        preview = service(incoming=_read(file, name, plugin), author=first_admin())
    except HookboardError as error:
        faults = error.problems.items() if isinstance(error, Invalid) else [((), str(error))]
        for where, what in faults:
            message = masker.text(str(Invalid({where: what})))
            print(f"hookboard: {_printable(message)}", file=sys.stderr)
        print("Nothing was imported.", file=sys.stderr)
        return BAD_INPUT
    print("\n".join(map(_printable, _report(preview, dry_run=dry_run))))
    return 0


def _read(file: Path, name: str, plugins: list[Path]) -> Incoming:
    def converted(project: Project) -> Incoming:
        return convert_project(project=project.with_plugins(plugins), name=name)

    path = Path(os.path.abspath(file))
    if str(file) == "-":
        document = Document("stdin", sys.stdin.buffer.read(MAX_BYTES + 1))
    elif path.is_dir():
        return converted(read_folder(path))
    else:
        document = Document.read(path)
    if project := project_of_file(path, document):
        return converted(project)
    if name:
        raise HookboardError(f"--name is for a Claude Code project. {document.name} has its names.")
    if plugins:
        raise HookboardError(f"--plugin is for a Claude Code project, and {document.name} is none.")
    return Incoming(document.config(), document)


def _report(preview: Preview, *, dry_run: bool) -> Iterator[str]:
    for change in preview.changes:
        used_by = f" (used by {', '.join(change.used_by)})" if change.used_by else ""
        yield f"{change.action:<10}{change.title}{used_by}"
        if change.action == "changed" or dry_run:
            yield from (f"    {line}" for line in change.diff() if change.action != "unchanged")
    for heading, lines in (("Not carried over", preview.left_out), ("Warnings", preview.warnings)):
        if lines:
            yield from ("", f"{heading}:", *(f"  - {line}" for line in lines))
    yield ""
    yield f"Dry run, so nothing was stored: {preview.tally}." if dry_run else f"{preview.tally}."


def _printable(line: str) -> str:
    """A file's text must not steer the terminal, which could hide a warning."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
