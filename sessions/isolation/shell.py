"""The shell that runs the agent's commands, and the variables and git set-up that it gets."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sessions.isolation.exit_status import succeeding
from sessions.isolation.folders import Folders
from sessions.isolation.patterns import gitignore_path
from sessions.isolation.processes import write_script
from sessions.isolation.reach import Reach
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
    confinement: Sequence[str],
    failures_as_output: bool = False,
) -> dict[str, str]:
    """Write the shell's scripts, and return the variables that make the CLI use them."""
    for name, value in variables.items():
        if not VARIABLE_NAME.fullmatch(name) or "\0" in value:
            raise ValueError(f"{name!r} cannot be a shell variable: check its name and value.")
    bash = _program("bash")
    start = f'{shlex.join([*confinement, bash])} "$@"'
    again = shlex.quote(f"{folders.shell} -c '")
    write_script(
        folders.scripts / "bash",
        # The CLI starts this again inside the shell that it started.
        f'[ -z "${PREPARED}" ] || exec {shlex.quote(bash)} "$@"',
        f"export {PREPARED}=1",
        f"unset {shlex.join(filter(VARIABLE_NAME.fullmatch, hidden))}",
        # The sandbox's outermost shell would only start this again, with one quoted argument.
        f'case $1$2 in -c{again}*\\\') eval "set -- ${{2#* }}" ;; esac',
        succeeding(start) if failures_as_output else f"exec {start}",
    )
    variables = {
        "HOME": str(folders.bash_home),
        "PATH": _path(),
        "SHELL": bash,
        **toolchain_variables(os.environ),
        **variables,
    }
    # Values travel under neutral names, so none can configure the CLI or the sandbox's own start.
    carriers = {name: f"AGENT_SHELL_VALUE_{index}" for index, name in enumerate(variables)}
    setup = write_script(
        folders.scripts / "variables",
        f'[ -n "${PREPARED}" ] || {{ echo "The guarded shell did not start." >&2; exit 126; }}',
        *(f'export {name}="${carrier}"' for name, carrier in carriers.items()),
        f"unset {' '.join(carriers.values())}",
    )
    return {
        "CLAUDE_CODE_SHELL": str(folders.shell),
        "CLAUDE_ENV_FILE": str(setup),
        **{carrier: variables[name] for name, carrier in carriers.items()},
    }


def workspace_confinement(reach: Reach) -> list[str]:
    """A second bubblewrap, inside the CLI's, which always opens the whole working folder."""
    workspace = str(reach.workspace)
    command = [
        _program("bwrap"),
        "--unshare-user",
        "--die-with-parent",
        "--dev-bind",
        "/",
        "/",
    ]
    # Under root, bubblewrap keeps every capability, and with them the power to undo these mounts.
    # The CLI's seccomp step needs the one added back, to map root into its own namespace.
    command += ["--cap-drop", "ALL", *(["--cap-add", "CAP_SETFCAP"] if os.getuid() == 0 else [])]
    if reach.reads_workspace:
        command += ["--ro-bind", workspace, workspace]
    else:
        command += ["--tmpfs", workspace]
        for path in reach.in_workspace(reach.readable):
            command += ["--ro-bind-try", str(path), str(path)]
    for path in reach.in_workspace(reach.writable):
        command += ["--bind-try", str(path), str(path)]
    return [*command, "--remount-ro", workspace, "--"]


def _program(name: str) -> str:
    # The system's own first: PATH may lead into the workspace.
    return shutil.which(name, path=os.defpath) or shutil.which(name) or name


def prepare_git(folders: Folders, *, ignored: Iterable[str]) -> dict[str, str]:
    """Write git's identity and what it leaves out, and return the variable that names them."""
    folders.git_ignore.write_text("".join(f"{pattern}\n" for pattern in ignored))
    config = folders.given / "gitconfig"
    quoted = json.dumps(str(folders.git_ignore), ensure_ascii=False)
    config.write_text(f"{GIT_CONFIG}[core]\nexcludesFile = {quoted}\n")
    return {"GIT_CONFIG_SYSTEM": str(config)}


def keep_out_of_git(run_dir: Path, paths: Iterable[str]) -> None:
    """Make the session's `git add -A` pass over these files of the workspace."""
    with Folders(run_dir).git_ignore.open("a") as file:
        file.writelines(f"{gitignore_path(f'/{path}')}\n" for path in paths)


def expanded(env: Mapping[str, str], folders: Folders, workspace: Path) -> dict[str, str]:
    known = {"HOME": str(folders.bash_home), "PATH": _path(), "WORKSPACE": str(workspace)}
    return {
        name: _KNOWN.sub(lambda found: known[found[1] or found[2]], value)
        for name, value in env.items()
    }


def direct_hosts(domains: Sequence[str]) -> dict[str, str]:
    """The sandbox sends local and private addresses past its proxy, where nothing answers."""
    direct = "" if set(domains) & {"localhost", "127.0.0.1", "[::1]"} else "localhost,127.0.0.1,::1"
    return {"NO_PROXY": direct, "no_proxy": direct}


def _path() -> str:
    return os.pathsep.join(map(str, search_path(os.environ)))
