"""What a hook kind is made of: a typed configuration and a function that builds its link."""

import os
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from hooks_registry.errors import Location
from hooks_registry.facts.scope import Area
from hooks_registry.links import Link
from hooks_registry.registry.schema import Schema
from hooks_registry.secrecy.masking import Masker


@dataclass(frozen=True)
class Job:
    """A command hook's shell command, with the input and secrets for one event."""

    command: str
    input: Mapping[str, Any]
    secrets: Mapping[str, str] = field(repr=False)
    scripts: Sequence[str] = ()
    """Files that it must be able to read, wherever they are."""
    folders: Sequence[str] = ()
    """Folders that it must be able to read."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables that it gets in a sandbox, over those of the agent's Bash."""
    home: Path | None = None
    """Its home in a sandbox, in place of the agent's."""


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


class Config(Schema):
    def summary(self) -> str:
        """What a hook with this configuration does, in a plain sentence."""
        raise NotImplementedError

    def flaws(self) -> Iterator[tuple[Location, str]]:
        """The fields that would not guard what they seem to, each with the fix.

        A new hook is refused for these. A stored one still runs, and its page shows them.
        """
        return iter(())

    @property
    def secrets_used(self) -> list[str]:
        """The stored secrets without which it cannot run."""
        return []


@dataclass(frozen=True)
class Surroundings:
    """What a hook may know of the session that it is built for."""

    workspace: Path
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    masker: Masker | None = None
    writable: Sequence[Area] = ()
    """Where the agent may write, beside the workspace."""
    unconfined: bool = False
    """Whether the agent has Bash with no sandbox, and so can write anywhere."""
    sandboxed: bool = False
    """Whether the workspace's code belongs in `sandbox`."""
    sandbox: Sandbox | None = None
    seals: Path | None = None
    """A folder that lasts as long as the run, and that the agent cannot reach."""
    private: bool = False
    """Whether the workspace was made for this run, so that nobody else's work is in it."""
    boxed: bool = False
    """Whether Bash runs in Hookboard's own sandbox, which masks closed files and has its own home.

    Unlike `sandboxed`, it is false on macOS and for the calls given to `hookboard check`.
    """

    @property
    def written(self) -> list[Area]:
        # All of the workspace, since `setup` and earlier runs write there too.
        return [Area(str(self.workspace)), *self.writable]

    def agent_writes(self, path: str) -> bool:
        return any(area.holds(p) for area in self.written for p in (path, os.path.realpath(path)))

    def mask(self, value: Any) -> Any:
        return (self.masker or Masker(self.secrets)).value(value)


@dataclass(frozen=True)
class Kind:
    """A type of hook that people can configure, such as `rule` or `command`."""

    name: str
    title: str
    description: str
    config: type[Config]
    build: Callable[[Any, Surroundings], Link]
    """Called once per session, so a link may keep counts. The chain supplies name and version."""
    runs_code: bool = False
    """Only admins save such hooks, and their answers may differ each time that they are asked."""


CALLBACKS = "hookboard.callbacks"
KINDS = "hookboard.kinds"
"""The entry point groups in which installed packages offer callbacks and kinds."""


@cache
def offered(group: str) -> dict[str, EntryPoint]:
    """The entry points of installed packages. They are read once, so a new one needs a restart."""
    return {entry.name: entry for entry in sorted(entry_points(group=group), key=lambda e: e.name)}
