"""The names of secrets and variables."""

import re

from hooks_registry.secrecy.credential_formats import find_credentials

API_KEY_SECRET = "ANTHROPIC_API_KEY"


def variable_name(name: str) -> str:
    if any(find_credentials(name)):
        raise ValueError("This looks like a secret's value. Give a name for it, such as GIT_TOKEN.")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
        raise ValueError(f"{name} is not a variable's name. Use letters, digits and underscores.")
    return name
