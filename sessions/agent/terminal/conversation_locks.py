"""Tells whether another `hookboard claude` on this machine has a conversation open."""

import fcntl
import os
import zlib
from contextlib import suppress
from pathlib import Path


class ConversationLocks:
    """Each conversation is one byte of a file. The system frees the locks of a killed process."""

    def __init__(self, file: Path) -> None:
        self._file: int | None = None
        with suppress(OSError):  # In CI, the home may be read-only.
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)

    def hold(self, cli_id: str) -> bool:
        """Whether it is known that no other process holds it."""
        alone = self._lock(cli_id, fcntl.LOCK_EX)
        self._lock(cli_id, fcntl.LOCK_SH)
        return alone

    def release(self, cli_id: str) -> None:
        self._lock(cli_id, fcntl.LOCK_UN)

    def _lock(self, cli_id: str, how: int) -> bool:
        if self._file is not None:
            with suppress(OSError):
                flags = how if how == fcntl.LOCK_UN else how | fcntl.LOCK_NB
                fcntl.lockf(self._file, flags, 1, zlib.crc32(cli_id.encode()))
                return True
        return False
