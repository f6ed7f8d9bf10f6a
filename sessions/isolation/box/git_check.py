"""Wraps git in a box, and refuses a command that would stop half-way at a closed file.

It is a courtesy, not a guard: the mounts hold without it. Arguments: GIT, and then git's own.
"""

import os
import subprocess
import sys

from . import COMMITTED, READ_ONLY, STATE

_MOVES = ("checkout", "switch", "restore", "reset", "merge", "rebase", "pull", "stash")
_APPLIES = ("cherry-pick", "revert")
CHECKED = (*_MOVES, *_APPLIES, "add", "commit", "branch", "remote", "submodule")
_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_RESUMES = {"--abort", "--continue", "--skip", "--quit"}
_WRITES_CONFIG = {
    "checkout": {"-t", "--track"},
    "switch": {"-t", "--track"},
    "branch": {"-t", "--track", "-m", "-M", "--move", "-c", "-C", "--copy"},
    "remote": {"rename", "remove", "rm"},
    "submodule": {"add", "deinit"},
}


class Repository:
    """The repository that a git command is about to work on, and its closed files."""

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

    def tracked_masks(self) -> set[str]:
        names = self.ask("-C", self.top, "ls-files", "-z").split("\0")
        return {name for name in names if self._cover_of(name) >= COMMITTED}

    def _cover_of(self, name: str) -> int:
        return (
            max(self.closed.get(name, -1), self._cover_of(name.rpartition("/")[0])) if name else -1
        )

    def commit(self, name: str) -> str:
        """The commit of a revision, or of the remote branch that a checkout would take it for."""
        name = "@{-1}" if name == "-" else name
        found = self.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
        found = found or self.ask(
            "for-each-ref", "--format=%(objectname)", f"refs/remotes/*/{name}"
        )
        return found.partition("\n")[0]

    def differing(self, *span: str) -> set[str]:
        listing = self.ask("diff", "--name-only", "--no-relative", "--no-renames", "-z", *span)
        return {name for name in listing.split("\0") if self._cover_of(name) >= READ_ONLY}

    def would_change(self, command: str, arguments: list[str]) -> set[str]:
        """The closed files that the command would write."""
        cut = arguments.index("--") if "--" in arguments else len(arguments)
        options, paths = set(arguments[:cut]), arguments[cut + 1 :]
        names = [one for one in arguments[:cut] if one == "-" or not one.startswith("-")]
        if command == "stash":
            if names[:1] in (["pop"], ["apply"]):
                return self.differing(*(f"{[*names, 'stash'][1]}{end}" for end in ("^", "")), "--")
            saves = not names or names[0] in ("push", "save") or "-m" in options
            return self.differing("HEAD", "--", *paths) if saves else set()
        if command == "restore":
            only_the_index = options & {"--staged", "-S"} and not options & {"--worktree", "-W"}
            return set() if only_the_index else self.differing("--", *names, *paths)
        if command == "reset" and not {"--hard", "--merge", "--keep"} & options:
            return set()
        if command == "pull":
            self.ask("fetch", *names)
            names = ["FETCH_HEAD"]
        if {"-b", "-B", "-c", "-C"} & options and command in ("checkout", "switch"):
            names = names[1:]
        if not names and command in ("merge", "rebase") and not options & _RESUMES:
            names = ["@{upstream}"]
        commits = list(filter(None, map(self.commit, names)))
        if command == "checkout" and (paths or (names and not commits)):
            return self.differing(*commits[:1], "--", *(paths or names))
        discards = command in ("reset", "checkout") and options & {"--hard", "-f", "--force"}
        changed = self.differing("HEAD", "--") if discards else set()
        between = "..." if command in ("merge", "pull") else ".."
        for commit in commits:
            span = f"{commit}^!" if command in _APPLIES else f"HEAD{between}{commit}"
            changed |= self.differing(span, "--")
        return changed

    def skip_masks(self) -> None:
        """Set skip-worktree on masked files again, since a command may have made a new index."""
        if masks := self.tracked_masks():
            self.ask("-C", self.top, "update-index", "--skip-worktree", "--", *sorted(masks))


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
        if command in ("add", "commit", "stash"):
            repository.skip_masks()
        if command in (*_MOVES, *_APPLIES) and (
            changed := repository.would_change(command, arguments)
        ):
            _refuse(command, changed)
        if command == "add":
            sys.exit(_add_without_masks(repository, words))
    os.execv(words[0], words)


def _refuse(command: str, names: set[str]) -> None:
    shown = ", ".join(sorted(names)[:10])
    sys.exit(f"git {command} was not run: it would change {shown}, which this run may not write.")


def _add_without_masks(repository: Repository, words: list[str]) -> int:
    """Run `git add`, then unstage any masked file that got past the ignore rules."""
    before = repository.tracked_masks()
    status = subprocess.call(words)
    if masks := sorted(repository.tracked_masks() - before):
        repository.ask("-C", repository.top, "update-index", "--force-remove", "--", *masks)
        print(f"Not staged, since closed to this run: {', '.join(masks)}", file=sys.stderr)
    return status
