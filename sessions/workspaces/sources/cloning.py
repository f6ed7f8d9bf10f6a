"""Cloning at a branch, tag or commit, and describing what a workspace started from."""

from dataclasses import dataclass, replace

from sessions.workspaces.sources.git import Git, GitFailed
from sessions.workspaces.sources.remote import REDIRECTED, Remote


@dataclass(frozen=True)
class Origin:
    """What a workspace started from."""

    description: str
    commit: str | None = None
    branch: str | None = None


def position(commit: str | None, name: str | None) -> str:
    if commit is None:
        return ""
    return f" at {name} ({commit[:10]})" if name and name != commit else f" at {commit[:10]}"


def clone(git: Git, remote: Remote) -> None:
    """Clone into `git.folder` with no checkout, and no hard links to a local source."""
    git("clone", "--quiet", "--no-checkout", "--no-local", "--", remote.location, ".")
    # Git is given no template, and commands that add a hook or an ignore rule expect these.
    for name in ("hooks", "info"):
        (git.folder / ".git" / name).mkdir(exist_ok=True)


def clone_either_spelling(git: Git, remote: Remote) -> None:
    """GitLab redirects a URL without .git, and with a token git follows no redirect."""
    try:
        clone(git, remote)
    except GitFailed as redirect:
        if REDIRECTED not in str(redirect) or remote.url.rstrip("/").endswith(".git"):
            raise
        try:
            clone(git, replace(remote, url=f"{remote.url.rstrip('/')}.git"))
        except GitFailed as error:
            raise (redirect if "not found" in str(error) else error) from None


def commit_of(git: Git, name: str) -> str | None:
    return git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def current_branch(git: Git) -> str | None:
    return (git.ask("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/") or None


def find_commit(git: Git, ref: str) -> str:
    """The commit of `ref`, fetched if the clone lacks it, as it lacks refs/pull/1/head."""
    if commit := commit_of(git, ref):
        return commit
    git("fetch", "--quiet", "--", "origin", ref)
    return git("rev-parse", "--verify", "FETCH_HEAD^{commit}")


def clone_at(git: Git, remote: Remote, ref: str | None) -> Origin:
    clone_either_spelling(git, remote)
    ref = None if ref == "HEAD" else ref
    branch: str | None
    if ref is None:
        branch, commit = current_branch(git), commit_of(git, "HEAD")
        if commit is None and not git("for-each-ref", "--count=1"):
            return Origin(f"Cloned {remote.url}, which is empty", None, branch)
        commit = commit or find_commit(git, "HEAD")
        git("reset", "--quiet", "--hard", commit)
    else:
        branch = ref.removeprefix("refs/heads/").removeprefix("origin/")
        if commit := commit_of(git, f"refs/remotes/origin/{branch}"):
            git("checkout", "--quiet", "--force", "-B", branch, f"refs/remotes/origin/{branch}")
        else:
            branch, commit = None, find_commit(git, ref)
            git("checkout", "--quiet", "--force", "--detach", commit)
    return Origin(f"Cloned {remote.url}{position(commit, branch or ref)}", commit, branch)
