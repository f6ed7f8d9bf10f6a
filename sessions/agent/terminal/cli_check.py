"""Finds Claude Code, and proves that it stops when a hook fails, before it gets any tool."""

import json
import os
import shutil
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

from hooks_registry.errors import HookboardError
from sessions.agent.terminal.cli_settings import PINNED, http_hook
from sessions.agent.terminal.settings_files import read_settings, user_settings_file
from sessions.private_sdk import find_cli

_SECONDS = 60
_ALONE = ("--setting-sources", "", "--strict-mcp-config", "--tools", "", "--no-session-persistence")


def choose_cli(given: str | None) -> str:
    if given is None:
        return shutil.which("claude") or str(find_cli())
    if found := shutil.which(os.path.expanduser(given.strip())):
        return found
    raise HookboardError(f"--cli {given} is not a program that can be run.")


def require_blocking_hooks(cli: str, environ: Mapping[str, str]) -> None:
    """Sends a prompt past a hook that cannot answer. A sound CLI drops it, and asks no model.

    No version number tells this, since managed settings can switch hooks off in any version.
    """
    # Without the person's settings none of their hooks run, but their gateway must still count.
    theirs = read_settings(user_settings_file()).get("env", {})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        settings = {"hooks": {"UserPromptSubmit": http_hook(url)}, "disableAllHooks": False}
        try:
            done = subprocess.run(
                [cli, "--settings", json.dumps(settings), *_ALONE, "-p", "Reply with OK."],
                env={
                    **environ,
                    **{name: str(value) for name, value in theirs.items()},
                    **PINNED,
                    "CLAUDE_CODE_MAX_RETRIES": "0",
                },
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = error.strerror if isinstance(error, OSError) else f"no answer in {_SECONDS} s"
            raise HookboardError(f"{cli} could not be started ({cause}).") from None
    if "allowedHttpHookUrls" in done.stdout:
        raise HookboardError(
            "This machine's managed settings bar Hookboard's hooks. Ask whoever manages them to "
            "add http://127.0.0.1:*/ to allowedHttpHookUrls."
        )
    if "blocked by hook" not in done.stdout or url not in done.stdout:
        bundled = find_cli()
        other = "" if bundled == Path(cli) else f", or use the bundled one with --cli {bundled}"
        said = " ".join((done.stderr or done.stdout).split())
        raise HookboardError(
            f"{cli} did not stop at a failing hook, so it would run unguarded. It is too old for "
            f"`onFailure`, or managed settings switch hooks off. Update it{other}. "
            f"It said: {said or 'nothing':.300}"
        )
