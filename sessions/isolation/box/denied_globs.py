"""Finds the files that a denied glob matches now, listing only the folders that have changed."""

import errno
import os
import time

_UNLISTABLE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ENAMETOOLONG, errno.ELOOP)
_SETTLED_NS = 2 * 10**9
"""A change to a folder so soon after another may leave its time stamp as it was."""


class DeniedGlobs:
    def __init__(self, root: str, patterns: list[str], depth: int, left_out: list[str]) -> None:
        """`patterns` match paths relative to `root`, which lie at most `depth` folders down."""
        import re  # It would be a third of the keeper's imports, and few need it.

        self.root, self.depth, self.left_out = root.rstrip("/"), depth, set(left_out)
        self.matches = re.compile("|".join(patterns)).match
        self._listed: dict[str, tuple[tuple[int, int], list[str], list[str]]] = {}

    def find(self) -> list[str]:
        found, waiting = [], [(self.root, 0)]
        while waiting:
            folder, depth = waiting.pop()
            try:
                matched, folders = self._list(folder)
            except OSError as error:
                if error.errno not in _UNLISTABLE:
                    raise
                continue
            found += matched
            if depth < self.depth:
                waiting += [(one, depth + 1) for one in folders]
        return found

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        status = os.stat(folder or "/")
        stamp, known = (status.st_ino, status.st_ctime_ns), self._listed.get(folder)
        if known and known[0] == stamp:
            return known[1:]
        settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
        matched, folders = [], []
        with os.scandir(folder or "/") as entries:
            for entry in entries:
                if self.matches(entry.path[len(self.root) + 1 :]):
                    matched.append(entry.path)
                elif entry.is_dir(follow_symlinks=False) and entry.path not in self.left_out:
                    folders.append(entry.path)
        if settled:
            self._listed[folder] = (stamp, matched, folders)
        return matched, folders
