"""The shell that runs the agent's commands, and the variables and git set-up that it gets."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence

from sessions.isolation.folders import Folders
from sessions.isolation.processes import write_script
from sessions.isolation.reach import Reach
from sessions.isolation.toolchains import search_path, toolchain_variables

VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
PREPARED = "AGENT_SHELL_PREPARED"
GIT_CONFIG = """\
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
) -> dict[str, str]:
    """Write the shell's scripts, and return the variables that make the CLI use them."""
    for name, value in variables.items():
        if not VARIABLE_NAME.fullmatch(name) or "\0" in value:
            raise ValueError(f"{name!r} cannot be a shell variable: check its name and value.")
    bash = _program("bash")
    write_script(
        folders.scripts / "bash",
        # The CLI starts this again inside the shell that it started.
        f'[ -z "${PREPARED}" ] || exec {shlex.quote(bash)} "$@"',
        f"export {PREPARED}=1",
        f"unset {shlex.join(filter(VARIABLE_NAME.fullmatch, hidden))}",
        f'exec {shlex.join([*confinement, bash])} "$@"',
    )
    variables = {
        "HOME": str(folders.bash_home),
        "PATH": os.pathsep.join(map(str, search_path(os.environ))),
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


def prepare_git(folders: Folders, *, ignored: Iterable[str]) -> None:
    config = folders.bash_home / ".config" / "git"
    config.mkdir(parents=True, exist_ok=True)
    (config / "config").write_text(GIT_CONFIG)
    (config / "ignore").write_text("".join(f"{pattern}\n" for pattern in ignored))
