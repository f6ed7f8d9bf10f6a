"""Brings a box's mounts, placeholders and git index up to date with the disk."""

import os

from . import COMMITTED, HIDDEN, READ_ONLY
from .covers import Covers
from .denied_globs import DeniedGlobs
from .ledger import (
    PLACEHOLDER,
    SKIPPED,
    Ledger,
    is_placeholder,
    make_placeholder,
    remove_placeholder,
)
from .openings import Openings
from .tracked_files import Git, TrackedFiles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .plan_format import Plan


class ClosedFiles:
    """Keeps the plan's files hidden or read-only. The keeper refreshes it before each command."""

    def __init__(self, plan: "Plan", covers: Covers, git: Git, ledger: Ledger) -> None:
        self.plan, self.covers, self.ledger = plan, covers, ledger
        self.globs = [DeniedGlobs(*glob) for glob in plan["globs"]]
        self.openings = Openings(plan["opened"], plan["skeletons"])
        self.tracked = TrackedFiles(git, covers, ledger)
        self._listed: dict[str, int] | None = None

    def refresh(self) -> None:
        self.openings.refresh()
        for path in self.plan["placeholders"]:
            make_placeholder(path, self.ledger)
        wanted = self.plan["covers"] | {one: HIDDEN for glob in self.globs for one in glob.find()}
        closed = {path: kind for path, kind in wanted.items() if os.path.lexists(path)}
        # Read-only first: a mask on top of that is read-only too.
        for path in sorted(closed, key=lambda path: (closed[path] != READ_ONLY, path)):
            self.covers.cover(path, closed[path])
        # Git runs after the mounts are made, since it runs any filter that the agent configured.
        if self.tracked.refresh(closed):
            for path in (path for path, kind in closed.items() if kind == COMMITTED):
                self.covers.cover(path, COMMITTED)
        for path in self.plan["pinned"]:
            self.covers.pin(path)
        # To git, a placeholder is one more mask.
        stand_ins = {
            path: pattern
            for name, pattern in self.plan["placeholders"].items()
            if (path := name.rstrip("/")) in closed and is_placeholder(path)
        }
        listed = closed | dict.fromkeys(stand_ins, HIDDEN)
        if listed != self._listed:
            text = "".join(f"{kind}{path}\0" for path, kind in listed.items())
            self.covers.write("closed", os.fsencode(text))
            with open(self.plan["git_ignore"], "rb") as always:
                ignored = always.read() + os.fsencode("\n".join(stand_ins.values()))
            self.covers.write("gitignore", ignored)
            self._listed = listed

    def remove_stray_heads(self) -> None:
        """Delete a planted HEAD, with which git could take a working tree for a git directory."""
        for path in filter(os.path.lexists, self.plan["stray_heads"]):
            try:
                if os.path.islink(path) or _reads_as_a_head(path):
                    os.unlink(path)
            except OSError:  # A folder, which git does not take for a HEAD.
                continue

    def undo(self) -> None:
        """Remove the placeholders and skip-worktree bits, once every command has ended."""
        self.remove_stray_heads()
        entries = self.ledger.entries_if_last()
        skipped = list(dict.fromkeys(path for kind, path in entries if kind == SKIPPED))
        released = self.tracked.release(skipped)
        made = [path for kind, path in entries if kind == PLACEHOLDER]
        if made:
            self.covers.lift()
        for path in made:
            remove_placeholder(path)
        if not released:
            names = " ".join(skipped[:20])
            raise OSError(f"Git was busy. Run `git update-index --no-skip-worktree {names}`.")
        if entries:
            self.ledger.clear()


def _reads_as_a_head(path: str) -> bool:
    file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        start = os.read(file, 40)
    finally:
        os.close(file)
    return start.startswith(b"ref:") or (len(start) == 40 and start.isalnum())
