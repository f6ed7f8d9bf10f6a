"""Copies commands' output to the caller's files, for as long as any process can write it.

Given the file itself, a command would empty it with `echo > /dev/stderr`.
"""

import os

_PIPE_BYTES = 2**20
"""The most that a pipe holds."""


class Outputs:
    def __init__(self) -> None:
        self.files: dict[int, int] = {}
        """By the reading end of their pipes."""

    def pipes(self, stdout: int, stderr: int) -> list[int]:
        """The two streams for a command. The caller closes all four descriptors."""
        first = self._pipe(stdout)
        return [
            first,
            os.dup(first) if os.path.sameopenfile(stdout, stderr) else self._pipe(stderr),
        ]

    def _pipe(self, file: int) -> int:
        reading, writing = os.pipe()
        os.set_blocking(reading, False)
        self.files[reading] = os.dup(file)
        return writing

    def copy(self, pipes: list[int]) -> None:
        """What is waiting in them now."""
        for pipe in pipes:
            try:
                data = os.read(pipe, _PIPE_BYTES)
                ended = not data
                while data:
                    data = data[os.write(self.files[pipe], data) :]
            except BlockingIOError:
                continue
            except OSError:  # The disk is full. The command learns it from a broken pipe.
                ended = True
            if ended:
                os.close(self.files.pop(pipe))
                os.close(pipe)
