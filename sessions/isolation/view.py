"""What a box shows besides a spec's files. The mounts and the hooks both follow it."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from hooks_registry.facts.box_view import BoxView
from hooks_registry.facts.scope import FileScope
from sessions.isolation.credentials import CA_BUNDLES, CREDENTIAL_FILES
from sessions.isolation.folders import Folders
from sessions.isolation.reach import is_under, outermost
from sessions.isolation.toolchains import SYSTEM_FOLDERS, search_path, toolchain_folders
from sessions.private_sdk import find_cli

TMP = Path("/tmp")
# The box has a /proc and a /dev of its own, which the file tools cannot see.
_SYSTEM = [Path("/", name) for name in sorted(SYSTEM_FOLDERS - {"dev", "proc"})]


def box_view(scope: FileScope, folders: Folders, environ: Mapping[str, str]) -> BoxView:
    system = [path for path in _SYSTEM if path.is_dir() and not path.is_symlink()]
    system = [part for folder in system for part in _without(Path.home().resolve(), folder)]
    readable = outermost([*system, *toolchain_folders(environ), *files_named(environ, CA_BUNDLES)])
    areas = [Path(area.root) for area in (*scope.readable, *scope.writable)]
    needed = [
        *(scope.workspace, *areas, *readable, *search_path(environ)),
        *(folders.run_dir, folders.kept, folders.bash_home, folders.temp),
        *(Path.home(), find_cli(), Path(sys.executable), Path(sys.base_prefix), Path(__file__)),
        *files_named(environ, CREDENTIAL_FILES),
    ]
    shared = {path.parts[2] for path in needed if path != TMP and is_under(path, [TMP])}
    return BoxView(
        readable=tuple(map(str, readable)),
        home=str(folders.bash_home),
        tmp="" if TMP in (scope.workspace, *areas) else str(folders.tmp),
        shared=tuple(sorted(shared)),
    )


def _without(home: Path, folder: Path) -> list[Path]:
    """The parts of a system folder that leave out the worker's home, which may lie in /opt."""
    if folder not in home.parents:
        return [] if folder == home else [folder]
    inside = (path for path in folder.iterdir() if not path.is_symlink())
    return [part for path in inside for part in _without(home, path)]


def files_named(environ: Mapping[str, str], names: Iterable[str]) -> list[Path]:
    return [
        Path(environ[name]).resolve() for name in names if os.path.exists(environ.get(name, ""))
    ]
