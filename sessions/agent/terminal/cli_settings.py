"""The `--settings` that put a Claude Code under the hooks. They outrank the person's files."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sessions.agent.terminal.settings_files import read_settings, settings_files

EVENTS = (
    *("UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch"),
    *("Stop", "StopFailure", "SubagentStart", "SubagentStop", "PreCompact", "PostCompact"),
    *("Notification", "ConfigChange"),
)
PINNED = {"CLAUDE_CODE_SIMPLE": "0", "CLAUDE_CODE_SAFE_MODE": "0"}
"""Either variable drops every hook, also from the `env` of a settings file."""
# Longer than any question may wait. Each hook in the chain has its own, short timeout.
_HOOK_SECONDS = 20 * 24 * 3600


def http_hook(url: str, **more: Any) -> list[dict[str, Any]]:
    """Without `onFailure`, the CLI runs a call whose hook cannot be reached."""
    return [{"hooks": [{"type": "http", "url": url, "onFailure": "block", **more}]}]


def guarding_settings(
    given: Mapping[str, Any],
    *,
    file: Path,
    folder: Path,
    url: str,
    key: str,
    closed: Sequence[str] = (),
    banner: str = "",
    waiting: str = "",
) -> dict[str, Any]:
    """The person's `given` settings, with Hookboard's. They are to be written to `file`.

    `closed` are deny rules for searches. The spinner shows `waiting` while a call is judged.
    """
    signed = {"headers": {"Authorization": f"Bearer {key}"}}
    hooks = {event: http_hook(url, timeout=_HOOK_SECONDS, **signed) for event in EVENTS}
    hooks["SessionEnd"] = http_hook(url, **signed)
    shown = {"statusMessage": waiting} if waiting else {}
    hooks["PreToolUse"] = http_hook(url, timeout=_HOOK_SECONDS, **signed, **shown)
    # The CLI has read the file by now and never does again, so the agent cannot find the key.
    said = shlex.quote(json.dumps({"systemMessage": banner}))
    start = f"rm -f {shlex.quote(str(file))}; printf %s {said}"
    hooks["SessionStart"] = [{"hooks": [{"type": "command", "command": start}]}]
    theirs, permissions = given.get("hooks", {}), given.get("permissions", {})
    settings = {
        **given,
        "hooks": theirs | {event: [*own, *theirs.get(event, ())] for event, own in hooks.items()},
        "env": {**given.get("env", {}), **PINNED},
        "permissions": {**permissions, "deny": [*permissions.get("deny", ()), *closed]},
        "disableAllHooks": False,
        # Both would start agents in other processes, which do not have these settings.
        "disableAgentView": True,
        "teammateMode": "in-process",
    }
    # The CLI joins these lists. Where there is none, one of ours would bar the person's hooks.
    if _limits_http_hooks([given, *map(read_settings, settings_files(folder))]):
        settings["allowedHttpHookUrls"] = [*given.get("allowedHttpHookUrls", ()), url]
    return settings


def _limits_http_hooks(every: Iterable[Mapping[str, Any]]) -> bool:
    return any("allowedHttpHookUrls" in settings for settings in every)
