"""Where a URL may lead when a repository or a server, and not the spec, has named it."""

import base64
import os
import posixpath
import re
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple
from urllib.request import getproxies_environment

from hooks_registry.errors import HookboardError
from sessions.isolation.proxy.addresses import company_proxy, is_private
from sessions.specs.git_address import GitAddress, split_user
from sessions.specs.url_patterns import matched_url
from sessions.workspaces.sources.git import Git, GitFailed
from sessions.workspaces.sources.remote import Remote

PERMITTED_ONLY = "Only the spec's url and other_urls get its credential."


class Route(NamedTuple):
    proxy: str = ""
    addresses: tuple[str, ...] = ()
    """The addresses that were checked. If there are any, the connection must use one."""


def address_of(url: str) -> GitAddress:
    try:
        return GitAddress.of(url)
    except ValueError:
        # Not repeated, as it may hold a password.
        raise HookboardError("Its URL is malformed, or has credentials in it.") from None


def port_of(address: GitAddress) -> int:
    return int(address.port[1:] or {"http": 80, "ssh": 22}.get(address.scheme, 443))


def _repository(address: GitAddress) -> tuple[str, str, int, str]:
    path = address.path.strip("/").removesuffix(".git")
    return address.scheme, address.host.lower(), port_of(address), path


def _borrows_objects(objects: Path) -> bool:
    """Whether symlinks or alternates lead to other objects, perhaps outside the allowed roots."""
    links = map(Path.is_symlink, (objects, *objects.glob("*"), *objects.glob("*/*")))
    return any(links) or (objects / "info/alternates").exists()


@dataclass
class Trust:
    """Checks submodule, LFS and redirect URLs, and keeps the credential to the spec's URLs."""

    own: Remote
    secrets: Mapping[str, str]
    scratch: Path
    allowed_folder: Callable[[str], Path]
    """Raises for a folder that is under no workspace root."""
    own_ports: set[int] = field(default_factory=lambda: {443})
    """Where the workspace's own host may be reached over HTTP, even if it is private."""

    def __post_init__(self) -> None:
        self._address = GitAddress.of(self.own.url)
        if self._address.scheme != "ssh":
            self.own_ports.add(port_of(self._address))

    def remote(self, url: str) -> Remote:
        """The remote for a URL. Only the spec's have a credential, so others use HTTPS for SSH."""
        address = address_of(re.sub(r"^git://", "https://", url))
        if address.scheme == "file":
            if self._address.scheme != "file":
                raise HookboardError("It is a local folder, and the workspace's own URL is not.")
            folder = self.allowed_folder(address.path)
            if any(map(_borrows_objects, (folder / "objects", folder / ".git/objects"))):
                raise HookboardError(f"{folder} takes its objects from another folder.")
            return Remote(str(folder))
        if _repository(address) == _repository(self._address):
            return self.own
        site = f"https://{address.host}" if address.scheme == "ssh" else address.site
        by_http = f"{site}/{address.path.lstrip('/')}"
        return self._permitted(url if self._address.scheme == "ssh" else by_http) or Remote(by_http)

    def _permitted(self, url: str) -> Remote | None:
        """The remote, with the credential, for a URL that `other_urls` match."""
        for matched in filter(None, (matched_url(each, url) for each in self.own.other_urls)):
            # A deploy key is of no use over HTTP, and must not be sent as a password.
            if (GitAddress.of(matched).scheme == "ssh") == (self._address.scheme == "ssh"):
                bare, name = split_user(matched)
                return replace(self.own, url=bare, name_in_url=name or self.own.name_in_url)
        return None

    def login_for(self, url: str) -> dict[str, str]:
        """The headers that carry the token, if `url` lies in one of the spec's repositories."""
        inside = re.fullmatch(r"([^?]+?(?:\.git|(?=/info/refs\?)))(/[\w/.-]*)(\?.*)?", url)
        if not (inside and self.own.credential) or posixpath.normpath(inside[2]) != inside[2]:
            return {}
        is_own = _repository(address_of(inside[1])) == _repository(self._address)
        token = self.secrets[self.own.credential]
        remote = self.own if is_own else self._permitted(inside[1])
        if remote is None or not token.isprintable():
            return {}
        login = f"{remote.user_for(token)}:{token}"
        return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}

    def route(self, scheme: str, host: str, port: int) -> Route:
        """Raises if the host is private. Through a proxy, a name that does not resolve passes."""
        host = host.strip("[]").lower()
        if port > 65535:
            raise HookboardError(f"There is no port {port}.")
        proxied = company_proxy(os.environ, host, port, plain=scheme == "http")
        proxy = getproxies_environment().get(scheme, "") if proxied else ""
        named = {(self._address.host, own) for own in self.own_ports}
        others = map(GitAddress.of, self.own.other_urls)
        named |= {(each.host, port_of(each)) for each in others if each.scheme.startswith("http")}
        if (host, port) in {(name.strip("[]").lower(), number) for name, number in named}:
            return Route(proxy)
        try:
            # As bytes, since Python and curl could encode an international name differently.
            found = socket.getaddrinfo(host.encode("ascii"), port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            if proxy and host.isascii():
                return Route(proxy)
            raise HookboardError(f"The host {host} was not found.") from None
        addresses = tuple(str(each[4][0]) for each in found)
        if any(is_private(ip_address(each)) for each in addresses):
            raise HookboardError(f"{host}:{port} is a private address, and not the workspace's.")
        return Route(proxy, () if proxy else addresses)

    @contextmanager
    def reach(self, git: Git, remote: Remote) -> Iterator[Git]:
        """Yield a `Git` for a result of `remote`. It follows no redirect, as none is checked."""
        address, config = address_of(remote.url), {"http.followRedirects": "false"}
        if address.scheme in ("http", "https"):
            proxy, addresses = self.route(address.scheme, address.host, port_of(address))
            config["http.proxy"] = proxy
            git = replace(git, env={"no_proxy": "", "NO_PROXY": ""})
            if addresses and not address.host.startswith("["):
                listed = ",".join(f"[{each}]" if ":" in each else each for each in addresses)
                config["http.curloptResolve"] = f"{address.host}:{port_of(address)}:{listed}"
        git = replace(git, config=config)
        with remote.reach(git, secrets=self.secrets, scratch=self.scratch) as connected:
            try:
                yield connected
            except GitFailed as error:
                if "terminal prompts disabled" in str(error):
                    raise GitFailed(f"{remote.url} asks for a login. {PERMITTED_ONLY}") from None
                raise
