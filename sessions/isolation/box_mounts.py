"""What a box, and the agent CLI beside it, see of the machine's files."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from hooks_registry.facts.box_view import BoxView
from hooks_registry.facts.scope import FileScope
from sessions.isolation import box
from sessions.isolation.credentials import CA_BUNDLES, CREDENTIAL_FILES
from sessions.isolation.folders import Folders
from sessions.isolation.processes import PYTHON, program
from sessions.isolation.reach import Reach, is_closed, is_under
from sessions.isolation.toolchains import SYSTEM_FOLDERS
from sessions.isolation.view import TMP, files_named
from sessions.private_sdk import find_cli

READ, WRITE, EMPTY, LINK = "--ro-bind-try", "--bind-try", "--tmpfs", "--symlink"


ROOT, INSIDE = Path("/"), Path(box.INSIDE)
_PROGRAMS = Path(box.__file__).parent
_CAP_SYS_ADMIN = 1 << 21
_OF_ITS_OWN = {Path("/proc"), Path("/dev"), INSIDE}


class Mounts:
    """Bubblewrap's mounts, by path. A deeper one covers a shallower, and a later one replaces."""

    def __init__(self) -> None:
        self.layers: dict[Path, tuple[str, str]] = {}

    def add(self, kind: str, path: Path, source: Path | str | None = None) -> None:
        self.layers[path] = (kind, str(source or path))

    def add_each(self, kind: str, paths: Iterable[Path]) -> None:
        """Add the mounts that change something. Needless ones would keep files from moving."""
        for path in sorted(paths, key=lambda path: len(path.parts)):
            if self.kind_at(path) not in (kind, WRITE):
                self.add(kind, path)

    def kind_at(self, path: Path) -> str:
        """Whether the host's own `path` is readable, writable or absent in these mounts."""
        for place in (path, *path.parents):
            if place in self.layers:
                kind, source = self.layers[place]
                return kind if source == str(place) else EMPTY
        return EMPTY

    def hide(self, folders: Iterable[Path]) -> None:
        for folder in sorted(folders, key=lambda path: len(path.parts)):
            if self.kind_at(folder) != EMPTY and os.path.isdir(folder):
                self.add(EMPTY, folder)

    @property
    def empty_folders(self) -> list[str]:
        return [str(path) for path, (kind, _) in self.layers.items() if kind == EMPTY]

    def arguments(self) -> list[str]:
        words = []
        for path in sorted(self.layers, key=lambda path: len(path.parts)):
            kind, source = self.layers[path]
            words += [kind, str(path)] if kind == EMPTY else [kind, source, str(path)]
        return words


def box_mounts(scope: FileScope, view: BoxView, reach: Reach, folders: Folders) -> Mounts:
    mounts = Mounts()
    for link in (ROOT / name for name in SYSTEM_FOLDERS if (ROOT / name).is_symlink()):
        mounts.add(LINK, link, os.readlink(link))
    opened = {READ: reach.readable, WRITE: reach.writable}
    for kind in (WRITE, READ):
        mounts.add_each(kind, _below_the_root(opened[kind], mounts))
    mounts.add_each(READ, (one for one in map(Path, view.readable) if not is_closed(scope, one)))
    if view.tmp:
        # A shared name cannot be renamed while it is mounted on. The CLI's files lie behind one.
        for path in (TMP / name for name in view.shared):
            if mounts.kind_at(path) == EMPTY:
                mounts.add(EMPTY, path)
            elif path not in mounts.layers:
                mounts.add(mounts.kind_at(path), path)
        mounts.add(WRITE, TMP, view.tmp)
    # A workspace in /opt or /usr/src shows only as its spec says.
    mounts.hide([*scope.protected, *([] if reach.reads_workspace else [scope.workspace])])
    # Mount the workspace again, in case it lies in a protected folder that was just hidden.
    for kind in (WRITE, READ):
        whole = [scope.workspace] if is_under(scope.workspace, opened[kind]) else []
        mounts.add_each(kind, [*whole, *reach.in_workspace(opened[kind])])
    if mounts.kind_at(scope.workspace) == EMPTY:
        mounts.add(EMPTY, scope.workspace)
    # Root's files belong to nobody here, and ssh refuses to include such a file.
    mounts.hide([Path("/etc/ssh/ssh_config.d")])
    mounts.add_each(READ, [PYTHON, Path(sys.base_prefix).resolve() / sys.platlibdir])
    mounts.add(WRITE, folders.bash_home)
    mounts.add(READ, folders.given)
    mounts.add(READ, folders.outputs)
    mounts.add(READ, folders.configs, folders.results)
    mounts.add(READ, INSIDE / "box", _PROGRAMS)
    mounts.add(READ, INSIDE / "bin", folders.scripts / "box")
    # The CLI is also ripgrep, which it tells the model to use.
    mounts.add(READ, INSIDE / "tools" / "rg", find_cli())
    return mounts


def _below_the_root(paths: Iterable[Path], mounts: Mounts) -> list[Path]:
    paths = list(paths)
    for top in ROOT.iterdir() if ROOT in paths else ():
        if top.is_symlink():
            mounts.add(LINK, top, os.readlink(top))
        else:
            paths.append(top)
    return [one for one in paths if one != ROOT and not _OF_ITS_OWN & {one, *one.parents}]


def around_cli(
    scope: FileScope, view: BoxView, folders: Folders, env: Mapping[str, str]
) -> list[str]:
    """A command that gives the CLI the run's /tmp, and hides Hookboard's state and other runs."""
    mounts = Mounts()
    mounts.add(WRITE, ROOT)
    if view.tmp:
        mounts.add(WRITE, TMP, view.tmp)
        for name in view.shared:
            mounts.add(WRITE, TMP / name)
    mounts.hide(path for path in scope.protected if path != folders.run_dir)
    own = [scope.workspace, folders.run_dir, folders.kept, folders.bash_home, folders.temp]
    mounts.add_each(WRITE, own)
    needed = [find_cli(), PYTHON, Path(sys.base_prefix).resolve(), _PROGRAMS]
    needed += files_named(env, (*CREDENTIAL_FILES, *CA_BUNDLES))
    mounts.add_each(READ, needed)
    for path in scope.protected:
        if path.is_file() and path not in needed and mounts.kind_at(path) == WRITE:
            mounts.add(READ, path, os.devnull)
    del mounts.layers[ROOT]
    # In a user namespace, root would lose its right to other users' files.
    user = [] if _may_mount() else ["--unshare-user"]
    start = [program("bwrap"), *user, "--die-with-parent", "--dev-bind", "/", "/"]
    sealed = (word for folder in mounts.empty_folders for word in ("--remount-ro", folder))
    return [*start, *mounts.arguments(), *sealed, "--"]


def _may_mount() -> bool:
    capabilities = (
        Path("/proc/self/status").read_text(encoding="utf-8").partition("CapEff:")[2].split()[0]
    )
    return bool(int(capabilities, 16) & _CAP_SYS_ADMIN)
