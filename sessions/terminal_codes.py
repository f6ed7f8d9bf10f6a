"""The codes with which a command colours and redraws its output. They are no part of its text."""

import re

_CODES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\(B)")


def without_terminal_codes(output: str) -> str:
    return _CODES.sub("", output)
