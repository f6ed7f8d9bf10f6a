"""Whether the sandbox can start here, and how to mend it if not."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import FileScope
from sessions.isolation.box import PROXY_PORT
from sessions.isolation.box_mounts import around_cli
from sessions.isolation.box_plan import BoxRules
from sessions.isolation.folders import Folders, temp_root
from sessions.isolation.one_command import OneCommand
from sessions.isolation.processes import program
from sessions.isolation.view import box_view

INSTALL = (
    "The sandbox needs bubblewrap. Install it with `sudo apt-get install bubblewrap` or "
    "`sudo dnf install bubblewrap`."
)
KERNEL = "The sandbox needs Linux 5.12 or later, on x86-64 or ARM64."
APPARMOR = (
    "AppArmor keeps bubblewrap from creating user namespaces, as on Ubuntu 24.04 and later. Give "
    "/usr/bin/bwrap an unconfined profile with `userns,` in /etc/apparmor.d/bwrap and reload "
    "AppArmor, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
)
CONTAINER = (
    "The container's security profile keeps bubblewrap from creating namespaces. Start it with "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`."
)
NAMESPACES = (
    "Bubblewrap cannot create user namespaces. Check that `sysctl user.max_user_namespaces` is "
    "above 0 and, where it exists, that kernel.unprivileged_userns_clone is 1."
)
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_TRIAL_RULES = BoxRules([], False, {"memory_mb": 512, "processes": 64, "disk_mb": 512})
CONTAINER_MARKS = (Path("/.dockerenv"), Path("/run/.containerenv"))


def sandbox_problem() -> str | None:
    """Run a command in the sandbox. None if that works, else the cause and its fix."""
    if sys.platform == "darwin":
        failure = _failure(["sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true"])
        return failure and f"Seatbelt cannot start. Run Hookboard outside any sandbox. ({failure})"
    if not shutil.which(program("bwrap")):
        return INSTALL
    machine = os.uname()
    version = [int(part) for part in re.findall(r"\d+", machine.release)[:2]]
    if version < [5, 12] or machine.machine not in ("x86_64", "aarch64"):
        return KERNEL
    with TemporaryDirectory() as folder:
        try:
            failure = _failure_of_a_box(Path(folder).resolve())
        except (HookboardError, OSError) as error:
            failure = str(error)
    return failure and (f"{_fix()} ({failure})" if "bwrap:" in failure else failure)


def _failure_of_a_box(folder: Path) -> str | None:
    """Try what a run needs: the CLI's own mounts, and a box with a closed file and the proxy."""
    workspace, folders = folder / "workspace", Folders(folder / "run")
    workspace.mkdir()
    (workspace / "closed").write_text("secret", encoding="utf-8")
    scope = FileScope.of(workspace, denied=["closed"], protected=[folders.run_dir, temp_root()])
    view = box_view(scope, folders, os.environ)
    script = f"touch open /tmp/open && [ ! -s closed ] && echo >/dev/tcp/127.0.0.1/{PROXY_PORT}"
    command = OneCommand(replace(scope, box=view), folders, _TRIAL_RULES, {}, {})
    around = _failure([*around_cli(scope, view, folders, {}), program("true")])
    with TemporaryFile() as output, ThreadPoolExecutor(1) as thread:
        # On a thread, since the caller's may have an event loop.
        ended = thread.submit(asyncio.run, command.run(script, [], [output.fileno()] * 3)).result()
        output.seek(0)
        said = output.read().decode(errors="replace") + ended.note
    return f"A trial command failed in the sandbox. {said}".strip() if ended.status else around


def _failure(command: list[str]) -> str | None:
    try:
        result = subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=10, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (result.stderr.strip() or f"exit {result.returncode}") if result.returncode else None


def _fix() -> str:
    if any(mark.exists() for mark in CONTAINER_MARKS):
        return CONTAINER
    if APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text(encoding="utf-8").strip() == "1":
        return APPARMOR
    return NAMESPACES
