"""The codes with which a command colours and redraws its output. They are no part of its text."""

import re

_STYLES = re.compile(r"\x1b(\[[0-?]*[mKhl]|\(B)")
_MOVES = re.compile(r"(\x1b\[[0-?]*[ -/]*[@-~])+")


def without_terminal_codes(output: str) -> str:
    """A move of the cursor still parts two words."""
    return _MOVES.sub(" ", _STYLES.sub("", output))
