"""One use of a command hook, wherever it runs."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Job:
    """A command hook's shell command, with the input and secrets for one event."""

    command: str
    input: Mapping[str, Any]
    secrets: Mapping[str, str] = field(repr=False)
    scripts: Sequence[str] = ()
    """Files that it must be able to read, wherever they are."""


@dataclass(frozen=True)
class Finished:
    """A job's exit status and output."""

    status: int
    stdout: bytes
    stderr: bytes
    oversized: bool = False
    """Whether only the end of a stream was kept."""


Sandbox = Callable[[Job], Awaitable[Finished]]
"""Runs a job in the run's sandbox. Cancelling it ends all that the job started."""
