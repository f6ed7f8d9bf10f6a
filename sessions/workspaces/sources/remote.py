"""Reaching a repository with a credential that only git's own helpers see."""

import os
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from hooks_registry.errors import HookboardError
from sessions.specs.git_address import GitAddress
from sessions.workspaces.sources.git import Git, GitFailed, is_git_folder

# By how a token starts: an account's API token, and a repository's or workspace's access token.
_BITBUCKET_USERS = {"ATAT": "x-bitbucket-api-token-auth", "ATCT": "x-token-auth"}
REDIRECTED = "returned error: 30"
_STALLED = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
_SSH_OPTIONS = (
    "BatchMode=yes",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "PreferredAuthentications=publickey",
    "StrictHostKeyChecking=yes",
    "GlobalKnownHostsFile=/dev/null",
    "UserKnownHostsFile=known_hosts",
    "IdentityFile=key",
    "ConnectTimeout=30",
    "ServerAliveInterval=30",
)


@dataclass(frozen=True)
class Remote:
    """A repository's URL, and how to sign in to it."""

    url: str
    credential: str | None = None
    """The name of a stored secret."""
    username: str | None = None
    host_keys: tuple[str, ...] = ()
    name_in_url: str | None = None
    """The user name that was taken out of `url`."""
    other_urls: tuple[str, ...] = ()
    """Patterns of the other repositories that may get the credential."""

    @property
    def location(self) -> str:
        """The URL for git, or a folder's real path, which was checked against the allowed roots."""
        address = GitAddress.of(self.url)
        if address.scheme == "file":
            return os.path.realpath(os.path.expanduser(address.path))
        return self.url

    def user_for(self, token: str) -> str:
        if self.username:
            return self.username
        if GitAddress.of(self.url).host.lower() == "bitbucket.org":
            # Its Clone button names the person who pressed it, whoever the token belongs to.
            return _BITBUCKET_USERS.get(token[:4]) or self.name_in_url or "x-token-auth"
        return self.name_in_url or "x-access-token"

    @contextmanager
    def reach(self, git: Git, *, secrets: Mapping[str, str], scratch: Path) -> Iterator[Git]:
        """Yield a `Git` that can talk to this remote. Meanwhile the credential is in `scratch`."""
        if self.credential and self.credential not in secrets:
            raise HookboardError(f"There is no secret named {self.credential}. Add it in Settings.")
        secret = secrets[self.credential] if self.credential else ""
        address = GitAddress.of(self.url)
        scratch.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=scratch.absolute()) as private:
            env = {**git.env, "GIT_ALLOW_PROTOCOL": address.scheme}
            config = {**git.config, **_STALLED}
            if address.scheme == "ssh":
                env |= self._with_key(secret, Path(private))
            elif address.scheme == "file":
                _refuse_detour(Path(self.location))
            else:
                env["GIT_ALLOW_PROTOCOL"] += ":https"
                if secret or self.other_urls:
                    # Git would take the token along to any path of the same site.
                    config["http.followRedirects"] = "false"
                config |= self._with_token(secret, address, Path(private)) if secret else {}
            try:
                yield replace(git, env=env, config=config)
            except GitFailed as error:
                said = str(error).replace(secret, "[secret]") if secret else str(error)
                if "terminal prompts disabled" in said and not secret:
                    said += "\nIf the repository is private, name a stored token as its credential."
                if REDIRECTED in said:
                    said += "\nThe server redirects this URL. Use the one that it gives to clone."
                raise GitFailed(said) from None

    def _with_token(self, token: str, address: GitAddress, private: Path) -> dict[str, str]:
        if not token.isprintable():
            raise HookboardError(
                f"{self.credential} is not a one-line token. A deploy key needs an SSH URL."
            )
        answer = _write(private / "token", f"username={self.user_for(token)}\npassword={token}")
        # Unlike a header, a helper for one site is not asked after a redirect to another.
        helper = f'!f() {{ test "$1" != get || cat {shlex.quote(str(answer))}; }}; f'
        return {f"credential.{address.site}.helper": helper}

    def _with_key(self, key: str, private: Path) -> dict[str, str]:
        if "PRIVATE KEY-----" not in key:
            raise HookboardError(
                "An SSH URL needs a credential that holds a private deploy key. "
                "A token needs an HTTPS URL."
            )
        _write(private / "key", key)
        _write(private / "known_hosts", "\n".join(f"* {line}" for line in self.host_keys))
        options = " ".join(f"-o {option}" for option in _SSH_OPTIONS)
        # From inside the folder, as ssh would split a path at spaces and expand % in it.
        command = f"cd {shlex.quote(str(private))} && ssh -F /dev/null {options}"
        return {"GIT_SSH_COMMAND": command, "GIT_SSH_VARIANT": "ssh"}


def _refuse_detour(folder: Path) -> None:
    """Git would follow a .git file, or try a neighbour named *.git, out of the allowed roots."""
    kept_at = folder / ".git" if os.path.lexists(folder / ".git") else folder
    if kept_at.is_symlink() or not is_git_folder(kept_at) or (kept_at / "commondir").exists():
        raise HookboardError(
            f"{folder} holds no repository of its own. For a linked worktree, give the main "
            "repository's folder, or use a copy workspace."
        )


def _write(path: Path, text: str) -> Path:
    path.touch(mode=0o600)
    path.write_text(text + "\n", encoding="utf-8")
    return path
