"""This machine's side of a session, and the scope and isolation that follow from it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
)

from hooks_registry.definitions import ChainedHook, HookDefinition
from hooks_registry.questions import Asker
from hooks_registry.record.transcript import Recorder
from hooks_registry.scope import Area, FileScope
from sessions.chains import file_scope
from sessions.isolation import (
    Isolation,
    isolate,
    keep_out_of_git,
    temp_root,
    tool_results_pattern,
)
from sessions.isolation.folders import Folders
from sessions.specs.definition import SpecDefinition

MAX_MESSAGE_BYTES = 128 * 1024 * 1024


@dataclass(frozen=True)
class SessionConfig:
    """This machine's side of a session."""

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

    def __post_init__(self) -> None:
        """A path may be text or start with `~`, and one may stand in place of a list."""
        workspace = Path(self.workspace).expanduser()
        tidied = {
            "workspace": str(workspace) if isinstance(self.workspace, str) else workspace,
            "protected": _paths(self.protected),
            "attachments": [workspace.resolve() / path for path in _paths(self.attachments)],
            "home": self.home and Path(self.home).expanduser(),
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)


def _paths(given: Any) -> list[Path]:
    return [Path(one).expanduser() for one in ([given] if isinstance(given, str | Path) else given)]


def session_scope(config: SessionConfig, run_dir: Path, spec: SpecDefinition) -> FileScope:
    folders = Folders(run_dir)
    always_readable = [
        tool_results_pattern(run_dir),
        f"{folders.temp}/claude-*/*/*/tasks",
        *([str(folders.plugin)] if spec.skills else []),
    ]
    protected = [run_dir, temp_root(), *config.protected]
    scope = file_scope(spec, config.workspace, protected, always_readable)
    closed = [
        Area(str(path))
        for path in config.attachments
        if path.parent not in config.attachments
        and not any(area.holds(str(path)) and not area.is_glob for area in scope.readable)
    ]
    return replace(scope, readable=(*scope.readable, *closed))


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
) -> Isolation:
    """The same for the agent's Bash as for `setup` and `verify`."""
    switches = {
        # TodoWrite carries the whole task list in each call, so the list survives a resume.
        "CLAUDE_CODE_ENABLE_TASKS": "false",
        # Only the spec's subagents may start, so the model is told of no others.
        "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS": "1",
        "CLAUDE_CODE_FORK_SUBAGENT": "0",
        "BASH_DEFAULT_TIMEOUT_MS": str(spec.limits.command_seconds * 1000),
        "BASH_MAX_TIMEOUT_MS": str(spec.limits.command_seconds * 1000),
        # A command waits for a person in the background. The CLI lowers this to its own maximum.
        "BASH_DEFAULT_BACKGROUND_TIMEOUT_MS": str(7 * 24 * 3600 * 1000),
    }
    isolation = isolate(
        scope=scope,
        run_dir=run_dir,
        sandbox=sandbox,
        domains=spec.sandbox.hosts,
        bash_env={name: config.secrets[name] for name in spec.secrets},
        cli_env={**config.env, **switches},
        scripted=scripted,
        ask_for_hosts=ask_for_hosts,
        home=config.home,
        spec_env=spec.env,
        failures_as_output=failures_as_output,
    )
    files = (path for path in config.attachments if path.is_file())
    keep_out_of_git(run_dir, (str(path.relative_to(scope.workspace)) for path in files))
    return isolation


def isolated_options(isolation: Isolation) -> ClaudeAgentOptions:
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
        settings=json.dumps(isolation.settings),
        sandbox=isolation.sandbox,
        disallowed_tools=isolation.disallowed_tools,
    )
