"""The submodules that a repository's commits name, and a clone of each in its git directory."""

import os
import posixpath
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources.checked_http import CheckedClient
from sessions.workspaces.sources.cloning import clone, commit_of
from sessions.workspaces.sources.git import Git, GitFailed, is_git_folder
from sessions.workspaces.sources.remote import REDIRECTED, Remote
from sessions.workspaces.sources.trust import PERMITTED_ONLY, Trust, address_of

_GITLINK = re.compile(r"(?:^|\0)160000 commit (\w+)\t([^\0]+)")
_REFS = "/info/refs?service=git-upload-pack"


@dataclass
class Submodule:
    name: str
    path: str
    update: str
    in_first_commit: bool
    urls: dict[str, str] = field(default_factory=dict)
    """The URL for each pinned commit, in the order of the repository's commits."""


def gitlinks(git: Git, commit: str, paths: Sequence[str] = ()) -> dict[str, str]:
    listing = git.run("--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", *paths)
    listed = os.fsdecode(listing.stdout)
    return {path: pinned for pinned, path in _GITLINK.findall(listed)}


def named_in(git: Git, commits: Sequence[str]) -> list[Submodule]:
    asked = "".join(f"{commit}:.gitmodules\n" for commit in commits).encode()
    blobs = git("cat-file", "--batch-check=%(objectname)", input=asked).splitlines()
    settings = {blob: _settings(git, blob) for blob in set(blobs) if " " not in blob}
    found: dict[str, Submodule] = {}
    for commit, blob in zip(commits, blobs, strict=True):
        named = settings.get(blob, {})
        pinned = gitlinks(git, commit, [each["path"] for each in named.values()]) if named else {}
        for name, each in named.items():
            if each["path"] in pinned:
                new = Submodule(name, each["path"], each.get("update", ""), commit == commits[0])
                found.setdefault(name, new).urls.setdefault(pinned[each["path"]], each["url"])
    return list(found.values())


def _settings(git: Git, blob: str) -> dict[str, dict[str, str]]:
    listed = git.ask("config", "--no-includes", "--blob", blob, "--list", "--null") or ""
    named: dict[str, dict[str, str]] = {}
    for name, key, value in re.findall(r"(?:^|\0)submodule\.([^\0\n]+)\.(\w+)\n([^\0]*)", listed):
        named.setdefault(name, {})[key] = value
    return {
        name: each
        for name, each in named.items()
        if "url" in each and _leads_down(each.get("path", ""))
    }


def _leads_down(path: str) -> bool:
    return {"", ".", ".."}.isdisjoint(re.split(r"[/\\]", path))


def absolute_url(url: str, parent: Remote) -> str:
    if not url.startswith(("./", "../")):
        return url
    path = address_of(parent.location).path
    return parent.location.removesuffix(path) + posixpath.normpath(posixpath.join(path, url))


def git_folder_of(submodule: Submodule, parent: Git) -> Path:
    """The submodule's git directory. One nested in another is refused: it could plant hooks."""
    folder = parent.folder / "modules" / submodule.name
    between = (above for above in folder.parents if above.is_relative_to(parent.folder / "modules"))
    if not _leads_down(submodule.name) or folder.exists() or any(map(is_git_folder, between)):
        raise HookboardError("Its name would put its repository in the wrong place.")
    return folder


def clone_into(git: Git, trust: Trust, url: str) -> Remote:
    """Clone so that `git.folder` is the git directory. Returns the remote after redirects."""
    remote = trust.remote(url)
    git.folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=git.folder.parent) as beside:
        cloning = replace(git, folder=Path(beside))
        try:
            with trust.reach(cloning, remote) as connected:
                clone(connected, remote)
        except GitFailed as error:
            if REDIRECTED not in str(error):
                raise
            remote = after_redirects(git, trust, remote)
            with trust.reach(cloning, remote) as connected:
                clone(connected, remote)
        Path(beside, ".git").rename(git.folder)
    return remote


def after_redirects(git: Git, trust: Trust, remote: Remote) -> Remote:
    """Where a repository has moved to, with the credential only if that place may have it."""

    async def follow(web: CheckedClient) -> str:
        async with web.open(remote.url.rstrip("/") + _REFS, {}) as (url, _):
            return url.removesuffix(_REFS)

    try:
        return trust.remote(CheckedClient(trust).run(git, follow))
    except HookboardError as error:
        if not re.search(r"answered 40[134]", str(error)):
            raise
        raise GitFailed(f"It redirects to another URL. {error} {PERMITTED_ONLY}") from None


def keep_commit(git: Git, trust: Trust, commit: str, remote: Remote) -> None:
    """Fetch a commit and give it a ref, or `git submodule update` would go to the network."""
    if not commit_of(git, commit):
        with trust.reach(git, remote) as connected:
            connected("fetch", "--quiet", "--no-recurse-submodules", "--", remote.location, commit)
    git("update-ref", f"refs/pinned/{commit}", commit)
