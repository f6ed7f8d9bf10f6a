"""The format in which `box_plan.prepare_box` describes a box to its keeper."""

from typing import TypedDict


class Plan(TypedDict):
    """A box's mounts, sockets and limits. It is stored in the run folder, so holds no secret."""

    bubblewrap: list[str]
    """The command that starts the keeper."""
    carriers: dict[str, str]
    """For each variable of a command, the variable that brings its value to the launcher."""
    bash: str
    git: str | None
    socket: str
    """The keeper's socket for commands. No box sees it, nor `proxy` or `ledger`."""
    proxy: str
    ledger: str
    may_ask: bool
    """Whether the proxy may ask about a host that is not listed."""
    local_hosts: dict[int, str]
    opened: list[tuple[str, str, bool]]
    """Each opened file or absent path, its place in `sources`, and whether it is writable."""
    skeletons: list[str]
    covers: dict[str, int]
    globs: list[tuple[str, list[str], int, list[str]]]
    placeholders: dict[str, str]
    """Each absent protected path, with the pattern that keeps its placeholder out of git."""
    git_ignore: str
    """The file of the ignore patterns that apply throughout the session."""
    stray_heads: list[str]
    pinned: list[str]
    limits: dict[str, int]
    written: list[str]
    """The folders that count towards the disk cap."""
    since_ns: int
