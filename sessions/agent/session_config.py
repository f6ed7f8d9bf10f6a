"""This machine's side of a session, and the scope and isolation that follow from it."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
)

from hooks_registry.decisions import Asker
from hooks_registry.facts.scope import Area, FileScope
from hooks_registry.links import Link
from hooks_registry.record.transcript import Recorder
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from hooks_registry.secrecy.masking import Masker
from sessions.agent.guard_builder import file_scope
from sessions.agent.managed_settings import managed_hooks
from sessions.agent.remote.address import server_address
from sessions.isolation import Isolation, credential_values, isolate, keep_out_of_git, temp_root
from sessions.isolation.box_plan import BoxRules
from sessions.isolation.credentials import CREDENTIAL_FILES
from sessions.isolation.folders import Folders
from sessions.isolation.shell import expanded
from sessions.isolation.view import box_view, files_named
from sessions.specs.definition import SpecDefinition

MAX_MESSAGE_BYTES = 128 * 1024 * 1024


@dataclass(frozen=True)
class SessionConfig:
    """What a session needs beside its spec: the workspace, secrets, hooks and callbacks."""

    workspace: str | Path
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """All are masked; Bash gets those that the spec lists."""
    ask: Asker | None = None
    """Answers questions. With none, a question is a denial."""
    hooks: Sequence[HookDefinition | Mapping[str, Any]] = ()
    """The hooks that the spec names."""
    protected: Sequence[str | Path] = ()
    """What the agent may never reach. The run folder always is."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables for the CLI, over the SDK's own from this process."""
    record: Recorder | None = None
    """Stores each record beside the transcript. A call runs only once it has returned."""
    chain: Sequence[ChainedHook] | None = None
    """Hooks already chosen and ordered, in place of those that the spec names."""
    home: Path | None = None
    """Bash's home, where it should outlast the session. By default, one in the run folder."""
    attachments: Sequence[Path] = ()
    """Files or folders in the workspace that are readable whatever the spec's `readable` says."""
    seals: Path | None = None
    """Where the digests of hooks' scripts outlast the session. The agent must not reach it."""
    private: bool = False
    """Whether the workspace was made for this run, so that nobody else's work is in it."""
    kept: Path | None = None
    """Where the run's /tmp and saved outputs outlast the session. By default, the run folder."""
    on_host: Sequence[str] = ()
    """What else runs code outside the sandbox, and might obey the workspace's git config."""
    retired_secrets: Sequence[tuple[str, str]] = field(default=(), repr=False)
    """Name and value of each earlier secret. They are masked, and given to nothing."""
    server: str = ""
    """The address of a Hookboard that stores the spec, and records the session."""
    token: str = field(default="", repr=False)
    """For `server`. The agent never gets it."""
    trusted: Sequence[str] = ()
    """The stored hooks and MCP servers that may run code on this machine, such as `lint@3`."""

    def __post_init__(self) -> None:
        """A path may be text or start with `~`, and one may stand in place of a list."""
        workspace = Path(self.workspace).expanduser()
        tidied = {
            "workspace": str(workspace) if isinstance(self.workspace, str) else workspace,
            "protected": _paths(self.protected),
            "attachments": [workspace.resolve() / path for path in _paths(self.attachments)],
            "home": self.home and Path(self.home).expanduser(),
            "kept": self.kept and Path(self.kept).expanduser(),
            "server": server_address(self.server) if self.server else "",
            "token": (self.token or "").strip().removeprefix("Bearer "),
            "trusted": [self.trusted] if isinstance(self.trusted, str) else self.trusted,
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)

    def masker(self) -> Masker:
        credentials = credential_values({**os.environ, **self.env})
        return Masker([*self.secrets.items(), *credentials.items(), *self.retired_secrets])

    def folders(self, run_dir: Path) -> Folders:
        return Folders(run_dir, self.home, self.kept)

    def beside(self, spec: SpecDefinition, links: Iterable[Link]) -> "SessionConfig":
        """With the spec's stdio servers and the hooks on the host added to `on_host`."""
        servers = (name for name, server in spec.mcp_servers.items() if server.type != "http")
        names = [
            *self.on_host,
            *managed_hooks(),
            *(f"the MCP server {name}" for name in servers),
            *(f"the hook {link.name}" for link in links if link.on_host),
        ]
        return replace(self, on_host=list(dict.fromkeys(names)))

    @property
    def guards_checkout(self) -> bool:
        return not self.private or bool(self.on_host)


def _paths(given: Any) -> list[Path]:
    return [Path(one).expanduser() for one in ([given] if isinstance(given, str | Path) else given)]


def session_scope(config: SessionConfig, run_dir: Path, spec: SpecDefinition) -> FileScope:
    folders = config.folders(run_dir)
    always_readable = [
        folders.tool_results,
        f"{folders.temp}/claude-*/*/*/tasks",
        *([str(folders.plugin)] if spec.skills else []),
    ]
    protected = [run_dir, temp_root(), *config.protected, *filter(None, [config.kept])]
    protected += files_named({**os.environ, **config.env}, CREDENTIAL_FILES)
    scope = file_scope(spec, config.workspace, protected, always_readable)
    closed = [
        Area(str(path))
        for path in config.attachments
        if path.parent not in config.attachments
        and not any(area.holds(str(path)) and not area.is_glob for area in scope.readable)
    ]
    return replace(scope, readable=(*scope.readable, *closed))


def with_box(scope: FileScope, folders: Folders) -> FileScope:
    """For commands in the sandbox. On macOS that is the CLI's own, and there is no box."""
    is_linux = sys.platform == "linux"
    return replace(scope, box=box_view(scope, folders, os.environ)) if is_linux else scope


def box_rules(config: SessionConfig, spec: SpecDefinition, *, ask: bool = False) -> BoxRules:
    limits = spec.limits.model_dump(include={"memory_mb", "processes", "disk_mb"})
    return BoxRules(spec.sandbox.hosts, ask, limits, config.guards_checkout)


def command_variables(
    config: SessionConfig, spec: SpecDefinition, folders: Folders, workspace: Path
) -> dict[str, str]:
    secrets = {name: config.secrets[name] for name in spec.secrets}
    return {**expanded(spec.env, folders, workspace), **secrets}


def hide_attachments_from_git(config: SessionConfig, run_dir: Path, workspace: Path) -> None:
    files = (path for path in config.attachments if path.is_file())
    keep_out_of_git(run_dir, (str(path.relative_to(workspace)) for path in files))


def session_isolation(
    config: SessionConfig,
    run_dir: Path,
    spec: SpecDefinition,
    scope: FileScope,
    *,
    sandbox: bool,
    scripted: bool,
    ask_for_hosts: bool = False,
    failures_as_output: bool = False,
    command_seconds: int | None = None,
) -> Isolation:
    """`command_seconds` is Bash's timeout, if it is not the spec's."""
    timeout_ms = str((command_seconds or spec.limits.command_seconds) * 1000)
    switches = {
        # TodoWrite carries the whole task list in each call, so the list survives a resume.
        "CLAUDE_CODE_ENABLE_TASKS": "false",
        # Only the spec's subagents may start, so the model is told of no others.
        "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS": "1",
        "CLAUDE_CODE_FORK_SUBAGENT": "0",
        "BASH_DEFAULT_TIMEOUT_MS": timeout_ms,
        "BASH_MAX_TIMEOUT_MS": timeout_ms,
        # A command waits for a person in the background. The CLI lowers this to its own maximum.
        "BASH_DEFAULT_BACKGROUND_TIMEOUT_MS": str(7 * 24 * 3600 * 1000),
    }
    folders = config.folders(run_dir)
    isolation = isolate(
        scope=scope,
        folders=folders,
        sandbox=box_rules(config, spec, ask=ask_for_hosts) if sandbox else None,
        variables=command_variables(config, spec, folders, scope.workspace),
        cli_env={**config.env, **switches},
        scripted=scripted,
        failures_as_output=failures_as_output,
    )
    hide_attachments_from_git(config, run_dir, scope.workspace)
    return isolation


def isolated_options(isolation: Isolation) -> ClaudeAgentOptions:
    # As a file: thousands of closed files would not fit on the command line.
    settings = isolation.cli_path.with_name("settings.json")
    settings.write_text(json.dumps(isolation.settings), encoding="utf-8")
    return ClaudeAgentOptions(
        permission_mode="default",
        # Settings files can run commands, and `@path` in a prompt reads a file with no hook.
        setting_sources=[],
        verbatim_prompts=True,
        strict_mcp_config=True,
        max_buffer_size=MAX_MESSAGE_BYTES,
        cwd=isolation.cwd,
        cli_path=isolation.cli_path,
        env=isolation.env,
        settings=str(settings),
        sandbox=isolation.sandbox,
    )
