"""How much the reader takes on. Past a limit, a line is unreadable."""

MAX_LENGTH = 100_000
MAX_NESTING = 32
MAX_COMMANDS = 2_000
MAX_WORDS = 20_000
MAX_EXPANDED = 2_000_000
"""Characters in all words together, once expanded."""
MAX_STATES = 8
"""Ways through a line that are followed apart. Beyond it, what differs becomes unknown."""


class Unreadable(Exception):
    """The message completes "This command line cannot be read: …"."""


def deeper(depth: int) -> int:
    if depth >= MAX_NESTING:
        raise Unreadable(f"it nests more than {MAX_NESTING} levels deep")
    return depth + 1
