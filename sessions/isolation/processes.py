"""Starting the CLI under its supervisor, and ending everything that it started."""

import contextlib
import os
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

from sessions.isolation import agent_supervisor
from sessions.isolation.folders import Folders
from sessions.private_sdk import find_cli

# Inherited by every process of a session, so they can be found when the supervisor is gone.
MARK = "AGENT_SESSION_MARK"
PYTHON = Path(sys.executable).resolve()
SET_BY_THE_SDK = (
    "CLAUDE_AGENT_SDK_CLIENT_APP",
    "CLAUDE_AGENT_SDK_VERSION",
    "CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SDK_READS_SESSION_STATE",
    "PWD",
)


def program(name: str) -> str:
    # The system's own first: PATH may lead into the workspace.
    return shutil.which(name, path=os.defpath) or shutil.which(name) or name


def in_python(module: str, folder: Path = Path(__file__).parent) -> list[str]:
    """The command that runs `main` of a module of the `box` package, which lies in `folder`."""
    start = f"import sys; sys.path.append({str(folder)!r}); from box.{module} import main; main()"
    return [str(PYTHON), "-I", "-S", "-X", "utf8", "-c", start]


def write_script(path: Path, *lines: str) -> Path:
    path.write_bytes(os.fsencode("\n".join(["#!/bin/sh", *lines, ""])))
    path.chmod(0o700)
    return path


def supervised(
    folders: Folders, names: Iterable[str], box_plan: Path | None, command: Sequence[str]
) -> list[str]:
    start = [sys.executable, "-I", "-S", agent_supervisor.__file__, str(folders.temp)]
    return [*start, " ".join(sorted(set(names))), str(box_plan or ""), *command]


def write_launcher(
    folders: Folders, names: Iterable[str], box_plan: Path | None, around_cli: Sequence[str]
) -> Path:
    """A `cli_path` that passes on only the variables in `names`: the SDK can only add to them."""
    cli = str(find_cli())
    command = supervised(folders, [*names, *SET_BY_THE_SDK], box_plan, [*around_cli, cli])
    return write_script(
        folders.scripts / "claude",
        "set -e",
        # The SDK asks for the version first, with none of the session's variables.
        f'[ "$*" != -v ] || exec env -i {shlex.quote(cli)} -v',
        shlex.join(["mkdir", "-p", "-m", "700", str(folders.shell.parent), str(folders.outputs)]),
        shlex.join(["cp", str(folders.scripts / "bash"), str(folders.shell)]),
        f'exec {shlex.join(command)} "$@"',
    )


def end_agent(run_dir: Path) -> None:
    """End the session's CLI and all that it started, and return once they are gone."""
    mark = Folders(run_dir).id
    give_up = time.monotonic() + 5
    number = signal.SIGTERM
    while (marked := _marked(mark)) and time.monotonic() < give_up:
        for process in marked:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)
        # Not psutil.wait_procs, which would take the exit status that the SDK waits for.
        deadline = time.monotonic() + agent_supervisor.GRACE_SECONDS + 0.5
        while any(map(_is_alive, marked)) and time.monotonic() < deadline:
            time.sleep(0.005)
        number = signal.SIGKILL


def _marked(mark: str) -> list[psutil.Process]:
    marked = []
    for pid in set(psutil.pids()) - {os.getpid()}:
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(MARK) == mark:
                marked.append(process)
    return marked


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
