"""Finds Claude Code, and proves that it stops when a hook fails, before it gets any tool."""

import json
import os
import shutil
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hooks_registry.errors import HookboardError
from sessions.agent.terminal.cli_settings import PINNED, guarding_settings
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


def require_blocking_hooks(
    cli: str, given: Mapping[str, Any], environ: Mapping[str, str], scratch: Path
) -> None:
    """Sends a prompt past a hook that cannot answer. A sound CLI drops it, and asks no model.

    No version number tells this, since managed settings can switch hooks off in any version.
    The person's `given` settings take part, since one wrong value makes the CLI drop all the rest.
    """
    # Without the person's settings none of their hooks run, but their gateway must still count.
    theirs = read_settings(user_settings_file()).get("env", {})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        file = scratch / "check.json"
        given = {**given, "hooks": _idle(given.get("hooks", {}))}
        settings = guarding_settings(given, file=file, folder=scratch, url=url, key="none")
        file.write_text(json.dumps(settings), encoding="utf-8")
        try:
            done = subprocess.run(
                [cli, "--settings", str(file), *_ALONE, "-p", "Reply with OK."],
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
        said = " ".join((done.stderr or done.stdout).replace(str(file), "--settings").split())
        raise HookboardError(
            f"{cli} did not stop at a failing hook, so it would run unguarded. If it is too old "
            f"for `onFailure`, update it{other}. Managed settings that switch hooks off do this "
            f"too, and so does a wrong value in --settings. It said: {said or 'nothing':.600}"
        )


def _idle(hooks: Any) -> Any:
    """The same hooks with commands that do nothing, so that the check runs none of them."""
    if isinstance(hooks, list):
        return list(map(_idle, hooks))
    if not isinstance(hooks, dict):
        return hooks
    idle = {"command": "true"} if hooks.get("command") and isinstance(hooks["command"], str) else {}
    return {key: _idle(value) for key, value in hooks.items()} | idle
