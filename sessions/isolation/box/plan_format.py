"""What a box is to be. It is stored in the run folder, so it holds no secret."""

from typing import TypedDict


class Plan(TypedDict):
    bubblewrap: list[str]
    """The command that starts the keeper."""
    carriers: dict[str, str]
    """For each variable of a command, the variable that brings its value to the launcher."""
    bash: str
    git: str | None
    socket: str
    """Where the keeper takes commands. No box sees this path, or the next two."""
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
    """Each with the pattern that keeps it out of git, for as long as it is a placeholder."""
    git_ignore: str
    """The file of the patterns that always hold."""
    stray_heads: list[str]
    pinned: list[str]
    limits: dict[str, int]
    written: list[str]
    """The folders that count towards the disk cap."""
    since_ns: int
