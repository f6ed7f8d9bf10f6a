"""The shell that runs the agent's commands, and the variables and git set-up that it gets."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from sessions.isolation.folders import Folders
from sessions.isolation.patterns import gitignore_path
from sessions.isolation.processes import program, write_script
from sessions.isolation.toolchains import search_path, toolchain_variables

VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_KNOWN = re.compile(r"\$(?:(HOME|PATH|WORKSPACE)\b|\{(HOME|PATH|WORKSPACE)\})")
PREPARED = "AGENT_SHELL_PREPARED"
GIT_CONFIG = """\
[include]
path = /etc/gitconfig
[user]
name = Hookboard agent
email = agent@hookboard.invalid
[init]
defaultBranch = main
"""


def prepare_shell(
    *,
    folders: Folders,
    hidden: Iterable[str],
    variables: Mapping[str, str],
    failures_as_output: bool = False,
) -> dict[str, str]:
    """Write the shell for commands outside a box. Returns the variables that select it."""
    bash = shlex.quote(program("bash"))
    write_script(
        folders.scripts / "bash",
        # The CLI starts this again inside the shell that it started.
        f'[ -z "${PREPARED}" ] || exec {bash} "$@"',
        f"export {PREPARED}=1",
        f"unset {shlex.join(filter(VARIABLE_NAME.fullmatch, hidden))}",
        succeeding(f'{bash} "$@"') if failures_as_output else f'exec {bash} "$@"',
    )
    carriers, values = carried(shell_variables(folders, variables))
    exports = [f'export {name}="${carrier}"' for name, carrier in carriers.items()]
    return use_shell(folders, *exports, f"unset {' '.join(values)}") | values


def use_shell(folders: Folders, *first_lines: str) -> dict[str, str]:
    """The variables that select our shell. If the CLI falls back to another, commands fail."""
    check = f'[ -n "${PREPARED}" ] || {{ echo "The guarded shell did not start." >&2; exit 126; }}'
    setup = write_script(folders.scripts / "variables", check, *first_lines)
    return {"CLAUDE_CODE_SHELL": str(folders.shell), "CLAUDE_ENV_FILE": str(setup)}


def shell_variables(folders: Folders, variables: Mapping[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not VARIABLE_NAME.fullmatch(name) or "\0" in value:
            raise ValueError(f"{name!r} cannot be a shell variable: check its name and value.")
    return {
        "HOME": str(folders.bash_home),
        "PATH": _path(),
        "SHELL": program("bash"),
        **toolchain_variables(os.environ),
        **variables,
    }


def carried(variables: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Values travel under neutral names, so none can configure the CLI or the sandbox's start.

    Returns each variable's neutral name, and the values under those names.
    """
    carriers = {name: f"AGENT_SHELL_VALUE_{index}" for index, name in enumerate(variables)}
    return carriers, {carrier: variables[name] for name, carrier in carriers.items()}


def prepare_git(
    folders: Folders, *, ignored: Iterable[str], ignore_file: str = "", tracks_branches: bool = True
) -> dict[str, str]:
    """Write git's identity and what it leaves out, and return the variable that names them."""
    folders.git_ignore.write_bytes(os.fsencode("".join(f"{pattern}\n" for pattern in ignored)))
    config = folders.given / "gitconfig"
    quoted = json.dumps(ignore_file or str(folders.git_ignore), ensure_ascii=False)
    # To note a new branch's upstream, git writes the repository's config in mid-checkout.
    untracked = "" if tracks_branches else "[branch]\nautoSetupMerge = false\n"
    config.write_bytes(os.fsencode(f"{GIT_CONFIG}{untracked}[core]\nexcludesFile = {quoted}\n"))
    return {"GIT_CONFIG_SYSTEM": str(config)}


def keep_out_of_git(run_dir: Path, paths: Iterable[str]) -> None:
    """Make the session's `git add -A` pass over these files of the workspace."""
    with Folders(run_dir).git_ignore.open("ab") as file:
        file.writelines(os.fsencode(f"{gitignore_path(f'/{path}')}\n") for path in paths)


def expanded(env: Mapping[str, str], folders: Folders, workspace: Path) -> dict[str, str]:
    known = {"HOME": str(folders.bash_home), "PATH": _path(), "WORKSPACE": str(workspace)}
    return {
        name: _KNOWN.sub(lambda found: known[found[1] or found[2]], value)
        for name, value in env.items()
    }


def _path() -> str:
    return os.pathsep.join(map(str, search_path(os.environ)))


def succeeding(command: str) -> str:
    """Shell text that reports a failure in the output, and exits with 0.

    The CLI lets hooks mask only a successful call's output. This wraps the agent's shell, so the
    call's own command stays as it was judged.
    """
    return f'{command} || printf "\\n[the command failed with exit code %s]\\n" $?'
