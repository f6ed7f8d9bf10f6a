"""The names of secrets and variables."""

import re

API_KEY_SECRET = "ANTHROPIC_API_KEY"


def variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
        raise ValueError(f"{name} is not a variable's name. Use letters, digits and underscores.")
    return name
