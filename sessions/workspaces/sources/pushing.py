"""Turning a patch into one commit on a new branch, in a clone that no agent has touched."""

import os
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlencode

from hooks_registry.errors import HookboardError
from sessions.specs.git_address import GitAddress
from sessions.workspaces.sources import lfs
from sessions.workspaces.sources.cloning import clone, current_branch, find_commit
from sessions.workspaces.sources.filling import CLONE_SECONDS
from sessions.workspaces.sources.git import Git, GitFailed, reason
from sessions.workspaces.sources.remote import Remote
from sessions.workspaces.sources.submodules import gitlinks

_UNDO = "Have the agent undo that in a follow-up, or download the patch."


_PRINTED = re.compile(r"^remote:\s+(https?://[\w.:-]+/[!-~]*)\s*$", re.MULTILINE)
_OPENS_A_REQUEST = re.compile(r"/(pull|pulls|pull-requests|merge_requests|compare)\b")


@dataclass(frozen=True)
class Proposal:
    """A patch to push as one commit on a new branch."""

    patch: bytes
    """A git patch without renames."""
    parent: str
    """The commit that the patch applies to."""
    base: str | None
    """The branch that a pull request would go into. By default, the default one."""
    branch: str
    message: str
    author_name: str
    author_email: str


class Pushed(NamedTuple):
    commit: str
    pull_request_url: str


def push_branch(
    remote: Remote,
    proposal: Proposal,
    *,
    secrets: Mapping[str, str],
    scratch: Path,
    abandoned: threading.Event,
) -> Pushed:
    """Clone, commit and push. It blocks. The caller removes `scratch`, which no agent can read."""
    folder = scratch / "clone"
    folder.mkdir(parents=True)
    git = Git(folder, abandoned, CLONE_SECONDS)
    with remote.reach(git, secrets=secrets, scratch=scratch) as connected:
        clone(connected, remote)
        default = current_branch(git)
        _refuse_taken(git, proposal.branch, default)
        find_commit(connected, proposal.parent)
        commit = _commit(git, proposal)
        printed = _create(connected, commit, proposal.branch)
    base = proposal.base or default
    link = pull_request_url(remote.url, branch=proposal.branch, base=base, printed=printed)
    return Pushed(commit, link)


def _refuse_taken(git: Git, branch: str, default: str | None) -> None:
    # Regardless of case, since some servers and clones keep branches as files that ignore it.
    if default and branch.lower() == default.lower():
        raise HookboardError(f"{default} is the default branch. Choose a new branch's name.")
    listed = git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/origin")
    if branch.lower() in listed.lower().split("\n"):
        raise _taken(branch)


def _taken(branch: str) -> HookboardError:
    return HookboardError(f"The remote already has a branch {branch}. Choose another name.")


def _commit(git: Git, proposal: Proposal) -> str:
    git("read-tree", proposal.parent)
    apply = ("apply", "--whitespace=nowarn")
    listed = git.run(*apply, "--numstat", "-z", input=proposal.patch).stdout
    names = {line.split(b"\t", 2)[2] for line in listed.split(b"\0")[:-1]}
    _refuse_submodules(git, proposal.parent, names)
    _refuse_lfs(git, names)
    # Attributes may convert line ends. The patch is then of the files, and not of their blobs.
    converts = git("ls-files", "--", ":(glob)**/.gitattributes") or any(
        os.path.basename(name) == b".gitattributes" for name in names
    )
    if converts or git.run(*apply, "--cached", input=proposal.patch, check=False).returncode:
        git("checkout-index", "--all", "--index")
        git(*apply, input=proposal.patch)
        present = {name for name in names if _is_file_or_link(git.folder, os.fsdecode(name))}
        for how, paths in (("--force-remove", names - present), ("--add", present)):
            git("update-index", how, "--replace", "-z", "--stdin", input=b"\0".join([*paths, b""]))
    _refuse_lfs(git, names)
    tree = git("write-tree")
    if tree == git("rev-parse", f"{proposal.parent}^{{tree}}"):
        raise HookboardError("To git, these changes leave every file as it was.")
    identity = {"user.name": proposal.author_name, "user.email": proposal.author_email}
    message = f"{proposal.message}\n".encode()
    return replace(git, config=identity)("commit-tree", tree, "-p", proposal.parent, input=message)


def _is_file_or_link(root: Path, name: str) -> bool:
    path = root.resolve() / name
    return os.path.realpath(path.parent) == str(path.parent) and (
        path.is_symlink() or path.is_file()
    )


def _refuse_submodules(git: Git, parent: str, names: set[bytes]) -> None:
    """Git would drop a submodule to make room for a file inside it."""
    for path in gitlinks(git, parent):
        if any((name + b"/").startswith(os.fsencode(f"{path}/")) for name in names):
            raise HookboardError(
                f"The changes reach into the submodule {path}, which is another repository. {_UNDO}"
            )


def _refuse_lfs(git: Git, names: set[bytes]) -> None:
    """Refuse changes to LFS files: the patch holds content where the commit needs a pointer."""
    if kept := sorted(path for path in lfs.files(git) if os.fsencode(path) in names):
        raise HookboardError(
            f"{kept[0]} is kept in Git LFS, to which Hookboard does not upload. {_UNDO}"
        )


def _create(git: Git, commit: str, branch: str) -> str:
    """Push `commit` as a new branch, and return what the remote printed."""
    ref = f"refs/heads/{branch}"
    # An empty lease means "only if there is no such branch", which the server checks atomically.
    # A plain push would fast-forward a branch that someone made since the clone.
    only_if_new = f"--force-with-lease={ref}:"
    done = git.run("push", "--porcelain", only_if_new, "origin", f"{commit}:{ref}", check=False)
    rows = (line.split("\t") for line in done.stdout.decode(errors="replace").splitlines())
    flag, _, summary = next((row for row in rows if len(row) == 3), ("!", "", ""))
    if flag == "*":
        return done.stderr.decode(errors="replace")
    if flag == "=" or "(stale info)" in summary:
        raise _taken(branch)
    raise GitFailed(f"{summary}\n{reason(done.stderr)}".strip())


def pull_request_url(url: str, *, branch: str, base: str | None, printed: str = "") -> str:
    """The page that opens a pull request. Empty if the forge is unknown and printed no link."""
    links = (link for link in _PRINTED.findall(printed) if _OPENS_A_REQUEST.search(link))
    offered: str = next(links, "")
    address = GitAddress.of(url)
    site = f"https://{address.host}" if address.scheme == "ssh" else address.site
    # The hosts that serve SSH on port 443 have no pages.
    site = re.sub(r"//(alt)?ssh\.", "//", site)
    project = f"{site}/{address.path.strip('/').removesuffix('.git')}"
    names = set(re.split(r"[.-]", address.host.lower()))
    # A link made here comes first, as a printed one aims at the default branch, not at `base`.
    if "github" in names:
        return f"{project}/compare/{_range(base, branch)}?expand=1"
    if names & {"gitea", "forgejo", "codeberg"}:
        return f"{project}/compare/{_range(base, branch)}"
    if "gitlab" in names:
        query = {"merge_request[source_branch]": branch, "merge_request[target_branch]": base}
        return f"{project}/-/merge_requests/new?{_query(query)}"
    if site == "https://bitbucket.org":
        return f"{project}/pull-requests/new?{_query({'source': branch, 'dest': base})}"
    return offered


def _range(base: str | None, branch: str) -> str:
    return quote(f"{base}...{branch}" if base else branch)


def _query(values: dict[str, str | None]) -> str:
    return urlencode({key: value for key, value in values.items() if value})
