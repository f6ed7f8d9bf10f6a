"""Making a failed command's output maskable. The CLI lets hooks change only a success's."""

import re
import shlex

from sessions.isolation.folders import Folders
from sessions.isolation.processes import write_script
from sessions.isolation.shell import PREPARED

FAILED = re.compile(r"^\[the command failed with exit code \d+\]$", re.MULTILINE)


def report_failures_as_output(folders: Folders) -> None:
    """Wraps the session's shell, so the command itself stays as the hooks judged it."""
    shell = folders.scripts / "bash"
    inner = shlex.quote(shell.read_text())
    write_script(
        shell,
        f'[ -z "${PREPARED}" ] || exec /bin/sh -c {inner} bash "$@"',
        f'/bin/sh -c {inner} bash "$@" || printf "\\n[the command failed with exit code %s]\\n" $?',
    )
