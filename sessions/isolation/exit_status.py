"""Making a failed command's output maskable. The CLI lets hooks change only a success's."""

import re

FAILED = re.compile(r"^\[the command failed with exit code \d+\]$", re.MULTILINE)


def succeeding(command: str) -> str:
    """For the script around the agent's shell, so a call's command stays as it was judged."""
    return f'{command} || printf "\\n[the command failed with exit code %s]\\n" $?'
