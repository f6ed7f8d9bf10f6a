"""Filling a new workspace from its source."""

import os
import shutil
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hooks_registry.errors import HookboardError
from sessions.specs.git_address import split_user
from sessions.specs.workspace import Workspace
from sessions.workspaces.sources.cloning import Origin, clone_at
from sessions.workspaces.sources.completion import Completion
from sessions.workspaces.sources.copying import copy_folder
from sessions.workspaces.sources.git import Git, GitFailed
from sessions.workspaces.sources.remote import REDIRECTED, Remote
from sessions.workspaces.sources.submodules import after_redirects
from sessions.workspaces.sources.trust import Trust

CLONE_SECONDS = 1800


def remote_of(workspace: Workspace, *, to_push: bool = False) -> Remote:
    assert workspace.url is not None
    credential = (to_push and workspace.push_credential) or workspace.credential
    url, name = split_user(workspace.url)
    keys, others = tuple(workspace.host_keys), tuple(workspace.other_urls)
    return Remote(url, credential, workspace.username, keys, name, others)


def fill_workspace(
    workspace: Workspace,
    *,
    target: Path,
    secrets: Mapping[str, str],
    scratch: Path,
    protected: Sequence[Path],
    allowed_folder: Callable[[str], Path],
    abandoned: threading.Event,
) -> Origin:
    """Clone or copy into `target`, which is missing or empty and is removed on failure.

    It blocks. The caller has checked `workspace.folder` against the allowed roots, and
    `allowed_folder` checks the folders that a repository names. No agent can read `scratch`.
    """
    if workspace.source == "in_place":
        return Origin(f"Working in place in {target}")
    target.mkdir(parents=True, exist_ok=True)
    if any(target.iterdir()):
        raise HookboardError(f"{target} is not empty, so it cannot become a new workspace.")
    git = Git(target.resolve(), abandoned, CLONE_SECONDS)
    try:
        if workspace.url:
            trust = Trust(remote_of(workspace), secrets, scratch, allowed_folder)
            return _clone(workspace, git, trust)
        if workspace.path:
            source = Path(os.path.realpath(os.path.expanduser(workspace.path)))
            return copy_folder(source, git, [Path(path) for path in protected])
        return Origin("Started in an empty folder")
    except BaseException as error:
        shutil.rmtree(target, ignore_errors=True)
        if isinstance(error, GitFailed | OSError):
            what = f"clone {workspace.url}" if workspace.url else f"copy {workspace.path}"
            raise HookboardError(f"Could not {what}: {error}") from None
        raise


def _clone(workspace: Workspace, git: Git, trust: Trust) -> Origin:
    try:
        with trust.own.reach(git, secrets=trust.secrets, scratch=trust.scratch) as connected:
            origin = clone_at(connected, trust.own, workspace.ref)
    except GitFailed as error:
        if REDIRECTED not in str(error):
            raise
        moved = after_redirects(git, trust, trust.own)
        with trust.reach(git, moved) as connected:
            origin = clone_at(connected, moved, workspace.ref)
    if origin.commit is None:
        return origin
    report = Completion(workspace, git, trust).run(origin.commit)
    return replace(origin, description=origin.description + report)
