"""The person's own Claude Code settings, which Hookboard reads and never writes."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError


class _Permissions(BaseModel):
    deny: list[str] = []


class _Merged(BaseModel):
    """The keys that Hookboard adds to."""

    hooks: dict[str, list[Any]] = {}
    env: dict[str, Any] = {}
    permissions: _Permissions = _Permissions()
    allowedHttpHookUrls: list[str] = []


def parse_settings(text: str | bytes) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(text)
    try:
        _Merged.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()) from None
    return settings


def read_settings(file: Path) -> dict[str, Any]:
    """Empty for a file that is missing or broken."""
    with suppress(OSError, ValueError):
        return parse_settings(file.read_bytes())
    return {}


def user_settings_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"


def settings_files(folder: Path) -> list[Path]:
    project = folder / ".claude"
    return [user_settings_file(), project / "settings.json", project / "settings.local.json"]


def own_hooks(folder: Path) -> list[Any]:
    """The person's and the project's hooks, and the keys that can bring more or wrap a command."""
    every = map(read_settings, settings_files(folder))
    return [one.get(key) or {} for one in every for key in ("hooks", "enabledPlugins", "env")]
