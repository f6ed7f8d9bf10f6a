"""A repository's Git LFS files: finding their pointers, and putting content in their place."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from sessions.workspaces.sources.git import Git
from sessions.workspaces.sources.lfs_download import Pointer

POINTER = rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize (\d+)\n"
POINTER_BYTES = 200


def is_installed() -> bool:
    return shutil.which("git-lfs") is not None


def pointers(git: Git, commits: Sequence[str]) -> dict[str, Pointer]:
    """The LFS pointers in `commits`, by blob id. Empty unless a .gitattributes uses LFS."""
    listing = ("rev-list", "--objects", "--no-walk", "--filter=object:type=blob", *commits)
    rules = re.findall(rb"(?m)^(\w+) (?:.*/)?\.gitattributes$", git.run(*listing).stdout)
    if not rules or b"filter=lfs" not in _contents(git, rules):
        return {}
    only_small = f"--filter=blob:limit={POINTER_BYTES}"
    small = git.run(*listing, only_small, "--no-object-names").stdout.split()
    found = re.findall(rb"(?m)^(\w+) blob \d+\n" + POINTER + rb"\n", _contents(git, small))
    return {blob.decode(): Pointer(int(size), oid.decode()) for blob, oid, size in found}


def _contents(git: Git, blobs: Iterable[bytes]) -> bytes:
    return git.run("cat-file", "--batch", input=(blob + b"\n" for blob in blobs)).stdout


def files(tree: Git, *options: str) -> dict[str, str]:
    """The blob of each path that is kept in LFS."""
    listed = tree.run("ls-files", "--stage", "-z", *options, "--", ":(attr:filter=lfs)").stdout
    found = re.findall(rb"(?:^|\0)100\d+ (\w+) 0\t([^\0]+)", listed)
    return {os.fsdecode(path): blob.decode() for blob, path in found}


def named_setting(git: Git, commit: str, key: str) -> str:
    return git.ask("config", "--no-includes", "--blob", f"{commit}:.lfsconfig", key) or ""


def set_filter(git: Git, config: Path, *, skip: bool = False) -> None:
    """Configure LFS for the agent's offline git, so a missing object stays a pointer at once."""
    flag = " --skip" if skip else ""
    for key, value in {
        "filter.lfs.clean": "git-lfs clean -- %f",
        "filter.lfs.smudge": f"git-lfs smudge{flag} -- %f",
        "filter.lfs.process": f"git-lfs filter-process{flag}",
        "filter.lfs.required": "true",
        "lfs.skipDownloadErrors": "true",
        "lfs.transfer.maxRetries": "1",
    }.items():
        git("config", "--file", config, key, value)


def check_out(tree: Git, paths: Sequence[str]) -> None:
    """Replace these pointers with their downloaded content. git-lfs is given no server."""
    for path in paths:
        # Git would take the pointer for up to date. No link is followed to remove it.
        if (file := tree.folder / path).parent.resolve() == file.parent:
            file.unlink(missing_ok=True)
    offline = replace(tree, config={"lfs.url": f"file://{os.devnull}"})
    listed = (os.fsencode(path) + b"\0" for path in paths)
    offline.run("checkout-index", "--force", "--index", "-z", "--stdin", input=listed)
