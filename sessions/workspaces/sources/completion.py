"""Adding submodules and Git LFS content to a new clone, before any agent has had it.

What other branches need is stored too, since the agent has no network to get it with.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from hooks_registry.errors import HookboardError
from sessions.specs.workspace import Workspace
from sessions.workspaces.sources import lfs, submodules
from sessions.workspaces.sources.git import Git
from sessions.workspaces.sources.lfs_download import Pointer, download
from sessions.workspaces.sources.remote import Remote
from sessions.workspaces.sources.submodules import Submodule
from sessions.workspaces.sources.trust import Trust

BRANCHES = 100
SUBMODULES = 300
LFS_BYTES = 10 * 2**30
OTHER_BRANCHES_LFS_BYTES = 2**30
_NAMED_OMISSIONS = 20


@dataclass(frozen=True)
class _Repository:
    git_folder: Path
    remote: Remote
    commits: Sequence[str]
    path: Path
    """The repository's folder, relative to the workspace."""
    checked_out: bool
    """Whether the first of `commits` is checked out."""


class Completion:
    """Fetches a clone's submodules and LFS files within limits, and notes what it leaves out."""

    def __init__(self, workspace: Workspace, git: Git, trust: Trust) -> None:
        self._workspace, self._top, self._trust = workspace, git, trust
        self._deadline = time.monotonic() + git.seconds
        self._room = {"checkout": LFS_BYTES, "branches": OTHER_BRANCHES_LFS_BYTES}
        self._tried = 0
        self._brought = {"submodule": 0, "Git LFS file": 0}
        self._left_out: list[str] = []

    def run(self, commit: str) -> str:
        """Returns the end of the sentence that describes the clone, and what was left out."""
        newest = ("--sort=-committerdate", f"--count={BRANCHES}", "--format=%(objectname)")
        commits = [commit, *self._top("for-each-ref", *newest, "refs/remotes").split()]
        git_folder, unique = self._top.folder / ".git", list(dict.fromkeys(commits))
        self._complete(_Repository(git_folder, self._trust.own, unique, Path(), True))
        brought = [_counted(count, what) for what, count in self._brought.items() if count]
        notes = list(dict.fromkeys(self._left_out))
        if more := notes[_NAMED_OMISSIONS:]:
            notes[_NAMED_OMISSIONS:] = [f"{len(more)} more."]
        report = f", with {' and '.join(brought)}" if brought else ""
        return report + ("." if notes else "") + "".join(f"\nLeft out: {note}" for note in notes)

    def _git(self, folder: Path) -> Git:
        if (seconds := round(self._deadline - time.monotonic())) <= 0:
            raise HookboardError("The clone's time ran out.")
        return replace(self._top, folder=folder, seconds=seconds)

    @contextmanager
    def _or_leave_out(self, what: str) -> Iterator[None]:
        try:
            yield
        except (HookboardError, OSError) as error:
            self._top.raise_if_abandoned()
            self._left_out.append(f"{what}. {' '.join(str(error).split())}"[:500])

    def _complete(self, repository: _Repository) -> None:
        where = f" of {repository.path}" if repository.path.name else ""
        with self._or_leave_out(f"the submodules{where}"):
            self._add_submodules(repository)
        with self._or_leave_out(f"Git LFS content{where}"):
            self._add_lfs(repository, where)

    def _add_submodules(self, parent: _Repository) -> None:
        git = self._git(parent.git_folder)
        named = submodules.named_in(git, parent.commits)
        if named and not self._workspace.submodules:
            raise HookboardError("The spec turns them off.")
        if parent.checked_out:
            known = {each.path for each in named if each.in_first_commit}
            for path in sorted(submodules.gitlinks(git, parent.commits[0]).keys() - known):
                self._left_out.append(f"the submodule {parent.path / path}. .gitmodules lacks it.")
        for each in named:
            shown = parent.checked_out and each.in_first_commit
            what = f"the submodule {parent.path / each.path}{'' if shown else ' of another branch'}"
            with self._or_leave_out(what):
                try:
                    child = self._add_submodule(parent, each, shown)
                except (HookboardError, OSError):
                    # Or the agent's `git submodule update` would fail here, and skip the rest.
                    git("config", f"submodule.{each.name}.update", "none")
                    raise
                self._complete(child)

    def _add_submodule(self, parent: _Repository, submodule: Submodule, shown: bool) -> _Repository:
        if submodule.update == "none" or submodule.update.startswith("!"):
            raise HookboardError(f".gitmodules sets update = {submodule.update}")
        self._tried += 1
        if self._tried > SUBMODULES:
            raise HookboardError(f"A clone has at most {SUBMODULES} submodules.")
        git = self._git(submodules.git_folder_of(submodule, self._git(parent.git_folder)))
        path = parent.path / submodule.path
        urls = {c: submodules.absolute_url(u, parent.remote) for c, u in submodule.urls.items()}
        first, *others = urls
        remote = submodules.clone_into(git, self._trust, urls[first])
        submodules.keep_commit(git, self._trust, first, remote)
        commits = [first]
        for commit in others:
            with self._or_leave_out(f"the commit of {path} that another branch needs"):
                source = remote if urls[commit] == urls[first] else self._trust.remote(urls[commit])
                submodules.keep_commit(git, self._trust, commit, source)
                commits.append(commit)
        if shown:
            # This git may use no protocol, and makes its own checks of the name and the path.
            update = ("submodule", "update", "--init", "--checkout", "--no-fetch")
            tree = self._git(self._top.folder / parent.path)
            tree("--literal-pathspecs", *update, "--", submodule.path)
            self._brought["submodule"] += 1
        return _Repository(git.folder, remote, commits, path, shown)

    def _add_lfs(self, repository: _Repository, where: str) -> None:
        git, commit = self._git(repository.git_folder), repository.commits[0]
        if not (pointers := lfs.pointers(git, repository.commits)):
            return
        if not lfs.is_installed():
            raise HookboardError("git-lfs is not installed on the worker.")
        lfs.set_filter(git, git.folder / "config", skip=not self._workspace.lfs)
        if not self._workspace.lfs:
            raise HookboardError("The spec turns it off.")
        tree = self._git(self._top.folder / repository.path)
        blobs = lfs.files(tree) if repository.checked_out else {}
        files = {path: pointers[blob] for path, blob in blobs.items() if blob in pointers}
        others = set(pointers.values()) - set(files.values())
        if excluded := lfs.named_setting(git, commit, "lfs.fetchexclude"):
            self._left_out.append(f"Git LFS content{where} that .lfsconfig excludes: {excluded}")
            rules = [f"--exclude={each.strip()}" for each in excluded.split(",")]
            unwanted = lfs.files(tree, "--cached", "--ignored", *rules) if files else {}
            files, others = {path: files[path] for path in files.keys() - unwanted}, set()

        wanted = self._fitting(set(files.values()), "checkout") + self._fitting(others, "branches")
        cause = "It is past the limit on size."
        try:
            if wanted:
                named = lfs.named_setting(git, commit, "lfs.url")
                download(git, self._trust, repository.remote, named, wanted)
        except HookboardError as error:
            cause = str(error)
        ready = [path for path, pointer in files.items() if pointer.place(git.folder).exists()]
        if ready:
            lfs.check_out(tree, ready)
            self._brought["Git LFS file"] += len(ready)
        if lacking := sorted(files.keys() - ready):
            names = ", ".join(lacking[:3]) + (f" and {len(lacking) - 3} more" * (len(lacking) > 3))
            raise HookboardError(f"{cause} Pointers remain in {names}.")
        if not all(pointer.place(git.folder).exists() for pointer in others):
            raise HookboardError(f"{cause} Only other branches need it.")

    def _fitting(self, pointers: set[Pointer], purpose: str) -> list[Pointer]:
        """The pointers that fit in the remaining size limit, the smallest first."""
        fitting = []
        for pointer in sorted(pointers):
            if pointer.size <= self._room[purpose]:
                self._room[purpose] -= pointer.size
                fitting.append(pointer)
        return fitting


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
