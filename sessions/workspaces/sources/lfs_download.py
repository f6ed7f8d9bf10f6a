"""Downloading Git LFS objects. git-lfs itself would go wherever a server sends it."""

import asyncio
import hashlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from pydantic import BaseModel, ValidationError

from hooks_registry.errors import HookboardError
from sessions.specs.git_address import split_user
from sessions.workspaces.sources.checked_http import CheckedClient
from sessions.workspaces.sources.git import Git
from sessions.workspaces.sources.remote import Remote
from sessions.workspaces.sources.trust import Trust, address_of, port_of

_JSON = dict.fromkeys(("Accept", "Content-Type"), "application/vnd.git-lfs+json")
_BATCH, _AT_ONCE, _ANSWER_BYTES = 100, 8, 2**22
_ABSENT = "The server does not have it."


class Pointer(NamedTuple):
    """The size and SHA-256 of a Git LFS object."""

    size: int
    oid: str

    def place(self, git_folder: Path) -> Path:
        return git_folder / "lfs/objects" / self.oid[:2] / self.oid[2:4] / self.oid


class _Link(BaseModel):
    href: str
    header: dict[str, str] | None = None


class _Object(BaseModel):
    oid: str
    actions: dict[str, _Link] | None = None


class _Batch(BaseModel):
    objects: list[_Object]


def download(git: Git, trust: Trust, remote: Remote, named: str, wanted: Sequence[Pointer]) -> None:
    """Download into the git directory `git.folder`. `named` is the URL in .lfsconfig, if any.

    It tries every object, and then raises the first failure.
    """
    failures: list[str] = []
    if address_of(named or remote.url).scheme == "file":
        folder = Path(trust.remote(named or remote.url).url)
        _copy(folder / ".git" if (folder / ".git").is_dir() else folder, git, wanted, failures)
    else:
        try:
            server = _server(git, trust, remote, named)
            CheckedClient(trust).run(
                git, lambda web: _fetch(web, server, git.folder, wanted, failures)
            )
        except ValidationError:
            failures.append("The server's answer is not that of Git LFS.")
    if failures:
        raise HookboardError(failures[0])


def _server(git: Git, trust: Trust, remote: Remote, named: str) -> _Link:
    if named and address_of(named).scheme != "ssh":
        return _Link(href=split_user(named)[0])
    remote = trust.remote(named) if named else remote
    address = address_of(remote.url)
    if address.scheme != "ssh":
        return _Link(href=f"{remote.url.rstrip('/').removesuffix('.git')}.git/info/lfs")
    # Only a remote with the deploy key is SSH. It gives a URL and a short-lived token for HTTP.
    login = remote.url.removesuffix(address.path)[:-1]
    path = f"/{address.path}" if remote.url.startswith("ssh://") else address.path
    with trust.reach(git, remote) as connected:
        ssh = replace(connected, config={"alias.ssh": f"!{connected.env['GIT_SSH_COMMAND']}"})
        answer = ssh("ssh", login, "git-lfs-authenticate", path, "download")
    link = _Link.model_validate_json(answer)
    if (given := address_of(link.href)).host == address.host:
        trust.own_ports.add(port_of(given))
    return link


def _copy(source: Path, git: Git, wanted: Sequence[Pointer], failures: list[str]) -> None:
    for pointer in wanted:
        git.raise_if_abandoned()
        with _storing(pointer, git.folder, failures) as file:
            found = pointer.place(source)
            if not found.is_file() or found.stat().st_size != pointer.size:
                raise HookboardError(f"{source} does not have it.")
            with found.open("rb") as reading:
                shutil.copyfileobj(reading, file)


async def _fetch(
    web: CheckedClient,
    server: _Link,
    git_folder: Path,
    wanted: Sequence[Pointer],
    failures: list[str],
) -> None:
    turn = asyncio.Semaphore(_AT_ONCE)

    async def fetch_one(pointer: Pointer, link: _Link | None) -> None:
        async with turn:
            with _storing(pointer, git_folder, failures) as file:
                if link is None:
                    raise HookboardError(_ABSENT)
                async with web.open(link.href, link.header or {}) as (_, answer):
                    async for chunk in answer.aiter_bytes():
                        file.write(chunk)
                        if file.tell() > pointer.size:
                            break

    for first in range(0, len(wanted), _BATCH):
        batch = wanted[first : first + _BATCH]
        links = await _links(web, server, batch)
        await asyncio.gather(*(fetch_one(each, links.get(each.oid)) for each in batch))


async def _links(
    web: CheckedClient, server: _Link, batch: Sequence[Pointer]
) -> Mapping[str, _Link | None]:
    asked = {"operation": "download", "objects": [each._asdict() for each in batch]}
    url, body = f"{server.href.rstrip('/')}/objects/batch", b""
    async with web.open(url, _JSON | (server.header or {}), asked) as (_, answer):
        async for chunk in answer.aiter_bytes():
            if len(body := body + chunk) > _ANSWER_BYTES:
                break
    objects = _Batch.model_validate_json(body).objects
    return {each.oid: (each.actions or {}).get("download") for each in objects}


@contextmanager
def _storing(pointer: Pointer, git_folder: Path, failures: list[str]) -> Iterator[IO[bytes]]:
    """What is written becomes the object only if it has the pointer's hash and size."""
    place = pointer.place(git_folder)
    place.parent.mkdir(parents=True, exist_ok=True)
    draft = place.with_suffix(f".{pointer.size}")
    try:
        with draft.open("w+b") as file:
            yield file
            size = file.tell()
            file.seek(0)
            if (size, hashlib.file_digest(file, "sha256").hexdigest()) != pointer:
                raise HookboardError("What was sent does not match its pointer.")
        draft.rename(place)
    except HookboardError as error:
        failures.append(str(error))
    finally:
        draft.unlink(missing_ok=True)
