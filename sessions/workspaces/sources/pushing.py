"""Turning a patch into one commit on a branch, in a clone that no agent has touched."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlencode

from hooks_registry.errors import HookboardError
from sessions.specs.git_address import GitAddress
from sessions.workspaces.forges.repository import forge_named_by
from sessions.workspaces.sources import lfs
from sessions.workspaces.sources.cloning import (
    clone_either_spelling,
    commit_of,
    current_branch,
    find_commit,
)
from sessions.workspaces.sources.filling import CLONE_SECONDS
from sessions.workspaces.sources.git import Git, GitFailed, reason
from sessions.workspaces.sources.merging import (
    empty_checkout,
    merge,
    paths,
    refuse_markers,
    with_files_of,
)
from sessions.workspaces.sources.remote import Remote
from sessions.workspaces.sources.submodules import gitlinks

_UNDO = "Have the agent undo that in a follow-up, or download the patch."
_RACE = re.compile(r"\(stale info\)|but expected|reference already exists|incorrect old value")
_NO_RIGHTS = re.compile(r"(?i)error: 40[13]|authentication failed|denied|read.only|not allowed")
_PRINTED = re.compile(r"^remote:\s+(https?://[\w.:-]+/[!-~]*)\s*$", re.MULTILINE)
_OPENS_A_REQUEST = re.compile(r"/(pull|pulls|pull-requests|merge_requests|compare)\b")


class Earlier(NamedTuple):
    """An earlier push to the same branch, whether or not it arrived."""

    commit: str
    succeeded: bool = True
    """False if nobody heard that it arrived. It may have, all the same."""
    trailer: str = ""
    """Text in its commit message by which the commit is known after a rebase."""
    patch: Callable[[], bytes] | None = None
    """Reads the patch that it pushed. None if another run pushed it."""
    tree: str = ""
    conflicts: Sequence[str] = ()
    resolved_against: str = ""
    """The commit whose versions of `conflicts` the agent was given."""


@dataclass(frozen=True)
class Proposal:
    """A patch to push as one commit, on a new branch or on one that Hookboard made."""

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
    earlier: Sequence[Earlier] = ()
    """Oldest first. Without one that arrived, the branch must be new."""
    marked: Sequence[str] = ()
    """The files in which the agent was ever given conflict markers, for any branch."""


class Prepared(NamedTuple):
    """A commit that is about to be sent."""

    commit: str
    tree: str
    """The tree of the proposal's parent with its patch."""
    files: list[str]
    """The paths that the commit changes. Empty if the branch has all the changes already."""


class Pushed(NamedTuple):
    commit: str
    pull_request_url: str
    new_branch: bool = True
    new_commit: bool = True


class Sides(NamedTuple):
    """What a push merges: the trees `base` and `ours`, and the branch's `tip` if it has one."""

    base: str
    ours: str
    tip: str | None
    last_pushed: str
    """The commit after which the branch's commits are new to the run."""


def push_branch(
    remote: Remote,
    proposal: Proposal,
    *,
    secrets: Mapping[str, str],
    scratch: Path,
    abandoned: threading.Event,
    before_sending: Callable[[Prepared], None] = lambda prepared: None,
) -> Pushed:
    """Clone, commit and push. It blocks. The caller removes `scratch`, which no agent can read.

    If `before_sending` raises, nothing is pushed. A conflict raises `MergeConflict`.
    """
    with cloned(remote, secrets=secrets, scratch=scratch, abandoned=abandoned) as connected:
        git = without_network(connected)
        base = proposal.base or current_branch(git)
        sides = find_sides(connected, proposal)
        prepared = _commit(git, proposal, sides)
        before_sending(prepared)
        printed = ""
        if prepared.files:
            printed = _send(connected, prepared.commit, proposal.branch, sides.tip)
    link = pull_request_url(remote.url, branch=proposal.branch, base=base, printed=printed)
    return Pushed(prepared.commit, link, sides.tip is None, bool(prepared.files))


@contextmanager
def cloned(
    remote: Remote, *, secrets: Mapping[str, str], scratch: Path, abandoned: threading.Event
) -> Iterator[Git]:
    """Yields git in a fresh clone under `scratch`, able to reach the remote."""
    folder = scratch / "clone"
    folder.mkdir(parents=True)
    git = Git(folder, abandoned, CLONE_SECONDS)
    with remote.reach(git, secrets=secrets, scratch=scratch) as connected:
        try:
            clone_either_spelling(connected, remote)
        except GitFailed as error:
            advice = "Check that the remote is up and that the credential is valid, then try again."
            raise GitFailed(f"Could not read {remote.url}. {advice}\n{error}") from None
        yield connected


def without_network(git: Git) -> Git:
    return Git(git.folder, git.abandoned, git.seconds)


def find_sides(connected: Git, proposal: Proposal) -> Sides:
    """Builds the trees to merge. Refuses a branch that is not Hookboard's to push to."""
    git = without_network(connected)
    tip = commit_of(git, f"refs/remotes/origin/{proposal.branch}")
    arrived = [each for each in proposal.earlier if each.succeeded or _has(git, tip, each.commit)]
    _refuse_branch(git, proposal.branch, tip, arrived)
    find_commit(connected, proposal.parent)
    base, last_pushed = git("rev-parse", f"{proposal.parent}^{{tree}}"), proposal.parent
    since = proposal.earlier if tip else ()
    if own := [each for each in arrived if each.patch]:
        base, last_pushed = _tree_pushed(connected, proposal.parent, own[-1]), own[-1].commit
        since = since[since.index(own[-1]) + 1 :]
    ours = _tree_with(git, proposal.parent, proposal.patch)
    for each in since:
        # If a rebase has dropped that commit, the files merely conflict again.
        if each.resolved_against and commit_of(git, each.resolved_against):
            base = with_files_of(git, base, each.resolved_against, each.conflicts)
    return Sides(base, ours, tip, last_pushed)


def _has(git: Git, tip: str | None, commit: str) -> bool:
    return bool(tip and commit) and git.ask("merge-base", commit, str(tip)) == commit


def _refuse_branch(git: Git, branch: str, tip: str | None, arrived: list[Earlier]) -> None:
    # Regardless of case, since some servers and clones keep branches as files that ignore it.
    default = current_branch(git)
    if default and branch.lower() == default.lower():
        raise HookboardError(f"{default} is the default branch. Choose a new branch's name.")
    if tip is None and arrived:
        raise _deleted(branch)
    if tip and any(_has(git, tip, each.commit) for each in arrived):
        return
    if tip and arrived:
        unmerged = (tip, "--not", "--ignore-missing", f"refs/remotes/origin/{default}")
        messages = git("log", "--format=%B", *unmerged)
        if any(each.trailer and each.trailer in messages for each in arrived):
            return
        raise HookboardError(
            f"{branch} no longer has a commit that Hookboard pushed. Choose another name."
        )
    listed = git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/origin")
    if branch.lower() in listed.lower().split("\n"):
        raise _taken(branch)


def _deleted(branch: str) -> HookboardError:
    return HookboardError(
        f"The branch {branch} was deleted on the remote, perhaps after a merge. "
        "Choose a new branch's name."
    )


def _taken(branch: str) -> HookboardError:
    return HookboardError(
        f"The remote already has a branch {branch}. Choose another name or, if Hookboard made "
        "that branch, launch a run on it."
    )


def _tree_pushed(connected: Git, parent: str, push: Earlier) -> str:
    git = without_network(connected)
    if not push.tree:
        # An earlier release kept no tree, and only ever pushed the patch on its parent.
        return git("rev-parse", f"{find_commit(connected, push.commit)}^{{tree}}")
    assert push.patch is not None
    if git.ask("cat-file", "-t", push.tree) != "tree":
        with suppress(GitFailed):
            _tree_with(git, parent, push.patch())
    if git.ask("cat-file", "-t", push.tree) != "tree":
        raise HookboardError(
            "What the last push held is no longer on record, as happens when a secret is masked "
            "in it. Launch a run on the branch, or choose a new branch's name."
        )
    return push.tree


def _commit(git: Git, proposal: Proposal, sides: Sides) -> Prepared:
    parent = sides.tip or proposal.parent
    refuse_markers(git, sides.ours, parent, proposal.marked)
    tree = merge(git, sides.base, sides.ours, parent, branch=proposal.branch)
    if not (files := paths(git, "diff-tree", "-r", "--no-renames", "--name-only", parent, tree)):
        if sides.tip is None:
            raise HookboardError("To git, these changes leave every file as it was.")
        return Prepared(parent, sides.ours, [])
    identity = {"user.name": proposal.author_name, "user.email": proposal.author_email}
    message = f"{proposal.message}\n".encode()
    commit = replace(git, config=identity)("commit-tree", tree, "-p", parent, input=message)
    return Prepared(commit, sides.ours, [os.fsencode(p).decode(errors="replace") for p in files])


def _tree_with(git: Git, parent: str, patch: bytes) -> str:
    """The tree of `parent` with `patch` applied."""
    empty_checkout(git)
    git("read-tree", parent)
    if not patch:
        return git("write-tree")
    apply = ("apply", "--whitespace=nowarn")
    listed = git.run(*apply, "--numstat", "-z", input=patch).stdout
    names = {line.split(b"\t", 2)[2] for line in listed.split(b"\0")[:-1]}
    _refuse_submodules(git, parent, names)
    _refuse_lfs(git, names)
    # Attributes may convert line ends. The patch is then of the files, and not of their blobs.
    converts = git("ls-files", "--", ":(glob)**/.gitattributes") or any(
        os.path.basename(name) == b".gitattributes" for name in names
    )
    if converts or git.run(*apply, "--cached", input=patch, check=False).returncode:
        git("checkout-index", "--all", "--index")
        git(*apply, input=patch)
        present = {name for name in names if _is_file_or_link(git.folder, os.fsdecode(name))}
        for how, group in (("--force-remove", names - present), ("--add", present)):
            git("update-index", how, "--replace", "-z", "--stdin", input=b"\0".join([*group, b""]))
    _refuse_lfs(git, names)
    return git("write-tree")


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


def _send(git: Git, commit: str, branch: str, tip: str | None) -> str:
    """Push `commit`, a child of `tip` or a new branch's first, and return what the remote said."""
    ref = f"refs/heads/{branch}"
    # The lease means "only if the branch is still at `tip`, or still missing", which the server
    # checks atomically. Since `tip` is the commit's parent, nothing is ever overwritten. A plain
    # push would fast-forward a branch that someone made, or bring back one that someone deleted.
    lease = f"--force-with-lease={ref}:{tip or ''}"
    done = git.run("push", "--porcelain", lease, "origin", f"{commit}:{ref}", check=False)
    rows = (line.split("\t") for line in done.stdout.decode(errors="replace").splitlines())
    flag, _, summary = next((row for row in rows if len(row) == 3), ("!", "", ""))
    if flag in ("*", " ", "="):
        return done.stderr.decode(errors="replace")
    said = f"{summary}\n{reason(done.stderr)}".strip()
    if _RACE.search(said):
        if tip is None:
            raise _taken(branch)
        raise HookboardError(f"Someone changed {branch} during the push. Push again.")
    if "rejected]" in summary:
        cause = f"The remote refused the commit. {branch} may be protected: its reason follows."
    elif _NO_RIGHTS.search(said):
        cause = "The credential may not write to this repository. Give it that right, or name a "
        cause += "push_credential in the spec."
    else:
        cause = "The remote did not confirm the push. Push again: no commit is made twice."
    raise GitFailed(f"{cause}\n{said}")


def pull_request_url(url: str, *, branch: str, base: str | None, printed: str = "") -> str:
    """The page that opens a pull request. Empty if the forge is unknown and printed no link."""
    links = (link for link in _PRINTED.findall(printed) if _OPENS_A_REQUEST.search(link))
    offered: str = next(links, "")
    address = GitAddress.of(url)
    site = f"https://{address.host}" if address.scheme == "ssh" else address.site
    # The hosts that serve SSH on port 443 have no pages.
    site = re.sub(r"//(alt)?ssh\.", "//", site)
    project = f"{site}/{address.path.strip('/').removesuffix('.git')}"
    forge = forge_named_by(url)
    # A link made here comes first, as a printed one aims at the default branch, not at `base`.
    if forge == "github":
        return f"{project}/compare/{_range(base, branch)}?expand=1"
    if forge == "gitea":
        return f"{project}/compare/{_range(base, branch)}"
    if forge == "gitlab":
        query = {"merge_request[source_branch]": branch, "merge_request[target_branch]": base}
        return f"{project}/-/merge_requests/new?{_query(query)}"
    if site == "https://bitbucket.org":
        return f"{project}/pull-requests/new?{_query({'source': branch, 'dest': base})}"
    return offered


def _range(base: str | None, branch: str) -> str:
    return quote(f"{base}...{branch}" if base else branch)


def _query(values: dict[str, str | None]) -> str:
    return urlencode({key: value for key, value in values.items() if value})
