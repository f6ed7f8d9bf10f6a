"""Keeps git from noticing the masks over tracked files, and gives it their committed content.

With its `skip-worktree` bit set, git neither stages a mask nor calls it a change.
"""

import os
from collections.abc import Callable

from . import COMMITTED, READ_ONLY
from .covers import Covers
from .ledger import SKIPPED, Ledger

Git = Callable[[str, list[str], bytes], bytes | None]
"""Runs git as a command of the box, with a folder, arguments and input. None if it fails."""
_MOST_PATHSPECS = 100


class TrackedFiles:
    def __init__(self, git: Git, covers: Covers, ledger: Ledger) -> None:
        self.git, self.covers, self.ledger = git, covers, ledger
        self._seen: dict[str, object] = {}
        self._filled: set[str] = set()

    def refresh(self, closed: dict[str, int]) -> bool:
        """Mark newly masked files skip-worktree. Returns whether it read new committed content."""
        filled = len(self._filled)
        masked = [path for path, kind in closed.items() if kind != READ_ONLY]
        for repository, names in _by_repository(masked).items():
            if self._seen.get(repository) == (_index_stamp(repository), names):
                continue
            entries = self._entries(repository, names)
            self._fill(
                repository,
                [
                    name
                    for _, name, under in entries
                    if closed[f"{repository}/{under}"] == COMMITTED
                ],
            )
            unmarked = [name for tag, name, _ in entries if tag == "H"]
            if unmarked and os.access(_git_folder(repository), os.W_OK):
                self.ledger.add(SKIPPED, [f"{repository}/{name}" for name in unmarked])
                if not self._mark(repository, "--skip-worktree", unmarked):
                    continue  # Another git holds the index. The next command tries again.
            self._seen[repository] = (_index_stamp(repository), names)
        return len(self._filled) > filled

    def release(self, paths: list[str]) -> bool:
        """Clear the bits that boxes have set, and say whether that worked."""
        done = [
            self._mark(folder, "--no-skip-worktree", [e[1] for e in self._entries(folder, names)])
            for folder, names in _by_repository(paths).items()
        ]
        return all(done)

    def _entries(self, repository: str, names: set[str]) -> list[tuple[str, str, str]]:
        """Git's tag for each tracked file in `names`, its name, and the one of `names` it is in."""
        pathspecs = sorted(names) if len(names) <= _MOST_PATHSPECS else []
        listing = self.git(repository, ["ls-files", "-z", "-t", "--", *pathspecs], b"") or b""
        entries = []
        for line in filter(None, os.fsdecode(listing).split("\0")):
            under = line[2:]
            while under and under not in names:
                under = under.rpartition("/")[0]
            if under and not {"", ".", ".."} & set(line[2:].split("/")):
                entries.append((line[0], line[2:], under))
        return entries

    def _mark(self, repository: str, option: str, names: list[str]) -> bool:
        given = os.fsencode("".join(f"{name}\0" for name in names))
        return self.git(repository, ["update-index", option, "-z", "--stdin"], given) is not None

    def _fill(self, repository: str, names: list[str]) -> None:
        new = [n for n in names if f"{repository}/{n}" not in self._filled and "\n" not in n]
        self._filled.update(f"{repository}/{name}" for name in new)
        wanted = os.fsencode("".join(f"HEAD:{name}\n" for name in new))
        blobs = self.git(repository, ["cat-file", "--batch"], wanted) if new else None
        start = 0
        for name in new if blobs else []:
            assert blobs
            end = blobs.index(b"\n", start)
            header, start = blobs[start:end].split(), end + 1
            if header[-1].isdigit():
                self.covers.write(
                    f"committed{repository}/{name}", blobs[start : start + int(header[-1])]
                )
                start += int(header[-1]) + 1


def _by_repository(paths: list[str]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    around: dict[str, str] = {"": ""}

    def repository_of(folder: str) -> str:
        if folder not in around:
            is_one = os.path.exists(f"{folder}/.git")
            around[folder] = folder if is_one else repository_of(folder.rpartition("/")[0])
        return around[folder]

    for path in paths:
        if repository := repository_of(path.rpartition("/")[0]):
            found.setdefault(repository, set()).add(path[len(repository) + 1 :])
    return found


def _git_folder(repository: str) -> str:
    """A repository's git directory. In a submodule or linked worktree, `.git` only names it."""
    folder = f"{repository}/.git"
    if not os.path.isfile(folder) or not os.access(folder, os.R_OK):
        return folder
    with open(folder, "rb") as link:
        named = os.fsdecode(link.readline(4096)).removeprefix("gitdir:").strip()
    return os.path.join(repository, named.replace("\0", ""))


def _index_stamp(repository: str) -> tuple[int, int] | None:
    try:
        status = os.stat(f"{_git_folder(repository)}/index")
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns
