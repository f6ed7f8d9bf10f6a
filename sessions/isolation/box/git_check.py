"""Stands before git in a box, so that a mount never makes a git command stop half-way.

It is a courtesy, not a guard: the mounts hold without it. Arguments: GIT, and then git's own.
"""

import os
import subprocess
import sys

from . import COMMITTED, READ_ONLY, STATE

MOVES = ("checkout", "switch", "reset", "merge", "rebase", "pull", "cherry-pick", "revert")
CHECKED = (*MOVES, "add", "branch", "remote", "submodule")
_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_WRITES_CONFIG = {
    "checkout": {"-t", "--track"},
    "switch": {"-t", "--track"},
    "branch": {"-t", "--track", "-m", "-M", "--move", "-c", "-C", "--copy"},
    "remote": {"rename", "remove", "rm"},
    "submodule": {"add", "deinit"},
}


class Repository:
    def __init__(self, git: list[str]) -> None:
        self.git = git
        self.top = self.ask("rev-parse", "--show-toplevel").rstrip("\n")
        with open(f"{STATE}/closed", "rb") as file:
            entries = filter(None, os.fsdecode(file.read()).split("\0"))
        start = f"{self.top}/"
        self.closed = {
            entry[1:].removeprefix(start): int(entry[0])
            for entry in entries
            if entry[1:].startswith(start)
        }

    def ask(self, *arguments: str) -> str:
        done = subprocess.run(
            [*self.git, *arguments], stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        return "" if done.returncode else os.fsdecode(done.stdout)

    def closed_among(self, *listing: str, at_least: int = READ_ONLY) -> set[str]:
        names = self.ask("-C", self.top, *listing).split("\0")
        return {name for name in names if self._cover_of(name) >= at_least}

    def _cover_of(self, name: str) -> int:
        return (
            max(self.closed.get(name, -1), self._cover_of(name.rpartition("/")[0])) if name else -1
        )

    def commit(self, name: str) -> str:
        """Also the remote branch that a checkout would take the name for."""
        name = "@{-1}" if name == "-" else name
        found = self.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
        found = found or self.ask(
            "for-each-ref", "--format=%(objectname)", f"refs/remotes/*/{name}"
        )
        return found.partition("\n")[0]

    def would_change(self, command: str, arguments: list[str]) -> set[str]:
        """The closed files that the command would write."""
        names = [one for one in arguments if one == "-" or not one.startswith("-")]
        if command == "reset" and not {"--hard", "--merge", "--keep"} & set(arguments):
            return set()
        if command == "checkout" and "--" in arguments[:-1]:
            return set()
        if command == "pull":
            self.ask("fetch", *names)
            names = ["FETCH_HEAD"]
        if {"-b", "-B", "-c", "-C"} & set(arguments) and command in ("checkout", "switch"):
            names = names[1:]
        changed = set()
        for commit in filter(None, map(self.commit, names)):
            if command in ("cherry-pick", "revert"):
                span = f"{commit}^!"
            else:
                span = f"HEAD...{commit}" if command in ("merge", "pull") else f"HEAD..{commit}"
            changed |= self.closed_among("diff", "--name-only", "--no-renames", "-z", span, "--")
        return changed


def main() -> None:
    words = sys.argv[1:]
    at = 1
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _WITH_A_VALUE else 1
    command, arguments = "".join(words[at : at + 1]), words[at + 1 :]
    repository = Repository(words[:at]) if command in CHECKED else None
    if repository and repository.top:
        options = {one.partition("=")[0] for one in arguments}
        if ".git/config" in repository.closed and options & _WRITES_CONFIG.get(command, set()):
            _refuse(command, {".git/config"})
        if command in MOVES and (changed := repository.would_change(command, arguments)):
            _refuse(command, changed)
        if command == "add":
            sys.exit(_add_without_masks(repository, words))
    os.execv(words[0], words)


def _refuse(command: str, names: set[str]) -> None:
    shown = ", ".join(sorted(names)[:10])
    sys.exit(f"git {command} was not run: it would change {shown}, which this run may not write.")


def _add_without_masks(repository: Repository, words: list[str]) -> int:
    """`--force`, or the project's own ignore rules, can bring a mask past ours."""
    before = repository.closed_among("ls-files", "-z", at_least=COMMITTED)
    status = subprocess.call(words)
    if masks := sorted(repository.closed_among("ls-files", "-z", at_least=COMMITTED) - before):
        repository.ask("-C", repository.top, "update-index", "--force-remove", "--", *masks)
        print(f"Not staged, since closed to this run: {', '.join(masks)}", file=sys.stderr)
    return status
