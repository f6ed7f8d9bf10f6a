"""The company's Claude Code settings on this machine, which the CLI obeys before Hookboard's."""

import json
import plistlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from hooks_registry.errors import HookboardError
from sessions.isolation.credentials import PROVIDER_SWITCHES, PROXIES
from sessions.isolation.session import SWITCHES
from sessions.specs.definition import SpecDefinition

_IS_MAC = sys.platform == "darwin"
FOLDER = Path("/Library/Application Support/ClaudeCode" if _IS_MAC else "/etc/claude-code")
_PROFILES = Path("/Library/Managed Preferences")
_REWRITING_EVENTS = ("PreToolUse", "PermissionRequest")
_OUR_VARIABLES = (
    *("CLAUDE_CODE_SHELL", "CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_ENV_FILE", "CLAUDE_CONFIG_DIR"),
    *("CLAUDE_CODE_TMPDIR", "HOME", "PATH", "BASH_ENV"),
)

# The runs that a setting would defeat.
EVERY = "Every run"
SCRIPTED = "A scripted run"
FETCHING = "A run with WebFetch"
SANDBOXED = "A run with sandboxed Bash"
SEARCHING = "A run with Grep or Glob and a denied or closed file"


class _Settings(BaseModel):
    hooks: dict[str, list[Any]] = {}
    env: dict[str, Any] = {}
    sandbox: dict[str, Any] = {}
    enabledPlugins: dict[str, Any] = {}
    disableAllHooks: bool = False
    allowManagedPermissionRulesOnly: bool = False
    policyHelper: Any = None


@dataclass(frozen=True)
class ManagedConflict:
    runs: str
    file: Path
    cause: str

    def __str__(self) -> str:
        return f"{self.runs} is refused on this machine: {self.file} {self.cause}."


def conflicts() -> list[ManagedConflict]:
    found = []
    if (servers := FOLDER / "managed-mcp.json").exists():
        found.append(ManagedConflict(EVERY, servers, "replaces a spec's MCP servers with its own"))
    for file in _files():
        try:
            found += [ManagedConflict(runs, file, cause) for runs, cause in _causes(_read(file))]
        except (OSError, ValueError) as error:
            found.append(ManagedConflict(EVERY, file, f"cannot be checked ({error!s:.200})"))
    return found


def refuse_conflicts(spec: SpecDefinition, *, closes_files: bool = False) -> None:
    searches = spec.has_tool("Grep") or spec.has_tool("Glob")
    applies = {
        EVERY: True,
        SCRIPTED: spec.scripted,
        FETCHING: spec.has_tool("WebFetch"),
        SANDBOXED: spec.has_bash and spec.sandbox.enabled,
        SEARCHING: searches and bool(closes_files or spec.files.denied),
    }
    if found := [str(conflict) for conflict in conflicts() if applies[conflict.runs]]:
        advice = "Ask whoever manages those settings, or use a worker that does not have them."
        raise HookboardError(" ".join([*found, advice]))


def managed_hooks() -> list[str]:
    """A name for `SessionConfig.on_host`, if there are any. They run in the workspace."""
    try:
        return ["a managed hook"] * any(_active_hooks(_read(file)) for file in _files())
    except (OSError, ValueError):  # The run is refused for that.
        return []


def _files() -> list[Path]:
    parts = sorted(FOLDER.glob("managed-settings.d/[!.]*.json"))
    profiles = _PROFILES.rglob("com.anthropic.claudecode.plist") if _IS_MAC else ()
    return [*FOLDER.glob("managed-settings.json"), *parts, *profiles]


def _read(file: Path) -> _Settings:
    content = file.read_bytes()
    loads: Any = plistlib.loads if file.suffix == ".plist" else json.loads
    return _Settings.model_validate(loads(content) if content.strip() else {})


def _active_hooks(settings: _Settings) -> list[str]:
    return [] if settings.disableAllHooks else [e for e, hooks in settings.hooks.items() if hooks]


def _causes(settings: _Settings) -> Iterator[tuple[str, str]]:
    for event in _active_hooks(settings):
        if event in _REWRITING_EVENTS:
            yield EVERY, f"has a {event} hook, which can change a call after it has been judged"
    if any(settings.enabledPlugins.values()):
        yield EVERY, "enables plugins, whose hooks can change a call after it has been judged"
    if settings.policyHelper:
        yield EVERY, "has a policyHelper, whose settings cannot be checked"
    if settings.allowManagedPermissionRulesOnly:
        yield SEARCHING, "sets allowManagedPermissionRulesOnly, so a search would print that file"
    if _IS_MAC and settings.sandbox.keys() - {"enabled", "failIfUnavailable"}:
        yield SANDBOXED, "changes the sandbox"
    if settings.sandbox.get("enabled", _IS_MAC) != _IS_MAC:
        inside = "turns on the CLI's own sandbox, which cannot start inside Hookboard's"
        yield SANDBOXED, "turns the sandbox off" if _IS_MAC else inside
    for name, value in settings.env.items():
        if name in _OUR_VARIABLES or _is_on(SWITCHES.get(name, value)) != _is_on(value):
            yield EVERY, f"sets {name}, which keeps the agent within its guards"
        elif name in PROXIES:
            yield FETCHING, f"sets {name}, which must be set for the worker instead"
        if name in (*PROVIDER_SWITCHES, "ANTHROPIC_BASE_URL", "HTTP_PROXY", "http_proxy"):
            yield SCRIPTED, f"sets {name}, which would lead past the scripted model"


def _is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true")
