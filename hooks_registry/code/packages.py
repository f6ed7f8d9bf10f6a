"""What installed packages offer. Read once, so a new package needs a restart."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

CALLBACKS = "hookboard.callbacks"
KINDS = "hookboard.kinds"


@cache
def offered(group: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in sorted(entry_points(group=group), key=lambda e: e.name)}
