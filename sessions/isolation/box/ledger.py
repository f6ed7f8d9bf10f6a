"""What boxes have changed in a workspace for their own sake. The last to end undoes it all."""

import fcntl
import os

PLACEHOLDER, SKIPPED = "placeholder", "skipped"


class Ledger:
    def __init__(self, file: int) -> None:
        """Every box on the workspace holds a shared lock on `file`."""
        self.file = file

    def add(self, kind: str, paths: list[str]) -> None:
        os.write(self.file, os.fsencode("".join(f"{kind} {path}\0" for path in paths)))

    def entries_if_last(self) -> list[list[str]]:
        """Each is a kind and a path, the newest first."""
        fcntl.flock(self.file, fcntl.LOCK_UN)
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return []
        text = os.fsdecode(os.pread(self.file, os.fstat(self.file).st_size, 0))
        return [entry.split(" ", 1) for entry in reversed(text.split("\0")) if entry]

    def clear(self) -> None:
        os.ftruncate(self.file, 0)
