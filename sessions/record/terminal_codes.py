"""The codes with which a command colours and redraws its output. They are no part of its text."""

import re

_STYLES = re.compile(r"\x1b(\[[0-?]*[mKhl]|\(B)")
_MOVES = re.compile(r"(\x1b\[[0-?]*[ -/]*[@-~])+")


def without_terminal_codes(output: str) -> str:
    """Removes ANSI escape codes. A cursor move becomes a space, so that words stay apart."""
    return _MOVES.sub(" ", _STYLES.sub("", output))
