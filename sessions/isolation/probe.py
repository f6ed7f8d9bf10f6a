"""Whether the sandbox can start here, and how to mend it if not."""

import shutil
import subprocess
import sys
from pathlib import Path

INSTALL = (
    "The sandbox needs {missing}. Install with `sudo apt-get install bubblewrap socat` or "
    "`sudo dnf install bubblewrap socat`."
)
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
CONTAINER_MARKS = (Path("/.dockerenv"), Path("/run/.containerenv"))


def sandbox_problem() -> str | None:
    """Run a command in the sandbox. None if that works, else the cause and its fix."""
    if sys.platform == "darwin":
        failure = _failure(["sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true"])
        return failure and f"Seatbelt cannot start. Run Hookboard outside any sandbox. ({failure})"
    programs = {"bubblewrap": "bwrap", "socat": "socat"}
    if missing := [package for package, name in programs.items() if not shutil.which(name)]:
        return INSTALL.format(missing=" and ".join(missing))
    outer = ["bwrap", "--unshare-user", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/"]
    # Nested, as a real command is.
    inner = ["bwrap", "--unshare-user", "--dev-bind", "/", "/", "/bin/sh", "-c", ":"]
    failure = _failure([*outer, "--dev", "/dev", "--proc", "/proc", *inner])
    return failure and f"{_fix()} ({failure})"


def _failure(command: list[str]) -> str | None:
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=10, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (result.stderr.strip() or f"exit {result.returncode}") if result.returncode else None


def _fix() -> str:
    if any(mark.exists() for mark in CONTAINER_MARKS):
        return CONTAINER
    if APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1":
        return APPARMOR
    return NAMESPACES
