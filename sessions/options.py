"""From a spec to SDK options in which every tool call takes the chain."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from claude_agent_sdk import (
    AgentDefinition,
    ClaudeAgentOptions,
    HookMatcher,
)
from claude_agent_sdk.types import HookEvent

from hooks_registry.definitions import ChainedHook, HookDefinition
from hooks_registry.dispatch import Dispatcher
from hooks_registry.errors import Invalid
from hooks_registry.guard import Guard
from hooks_registry.kind import Surroundings
from hooks_registry.links import DEFAULT_TIMEOUT, Link
from hooks_registry.masking import Masker
from hooks_registry.questions import Asker
from hooks_registry.scope import Area, FileScope
from hooks_registry.tools import ASK_A_PERSON
from hooks_registry.transcript import Recorder, Transcript
from hooks_registry.wire import Callback, callback_judge, callback_reactor
from sessions.chains import agent_tools, built_in_links, chained_hooks, file_scope, skill_names
from sessions.instructions import claude_md, write_skills_plugin
from sessions.isolation import (
    Isolation,
    credential_values,
    isolate,
    keep_out_of_git,
    temp_root,
    tool_results_pattern,
)
from sessions.isolation.closed import with_closed_files
from sessions.isolation.exit_status import report_failures_as_output
from sessions.isolation.folders import Folders
from sessions.mcp_servers import write_mcp_config
from sessions.spec import SpecDefinition
from sessions.supervision import Supervision

MAX_MESSAGE_BYTES = 128 * 1024 * 1024

# Longer than any question may wait. Each hook in the chain has its own, short timeout.
_CALLBACK_TIMEOUT = 20 * 24 * 3600

ExtraHooks = Mapping[str, Sequence[Callback | HookMatcher]]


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


@dataclass
class BuiltSession:
    options: ClaudeAgentOptions
    transcript_path: Path
    spec: SpecDefinition
    scope: FileScope
    dispatcher: Dispatcher
    warnings: Sequence[str] = ()

    @property
    def guard(self) -> Guard:
        return self.dispatcher.guard

    @property
    def masker(self) -> Masker:
        return self.dispatcher.transcript.masker


def build_session_options(
    config: SessionConfig | Mapping[str, Any],
    run_dir: str | Path,
    spec: SpecDefinition | Mapping[str, Any],
    hooks: ExtraHooks | None = None,
) -> BuiltSession:
    """`hooks` are plain SDK callbacks or matchers, by event. They come last in the chain."""
    config = config if isinstance(config, SessionConfig) else SessionConfig(**config)
    spec = SpecDefinition.parse(spec)
    if missing := [name for name in spec.session_secrets if name not in config.secrets]:
        raise Invalid.field("secrets", f"There is no value for {', '.join(missing)}.")
    run_dir = Path(run_dir).resolve()
    run_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    scope = session_scope(config, run_dir, spec)

    chain = config.chain
    if chain is None:
        chain = chained_hooks(spec, list(map(HookDefinition.parse, config.hooks)))
    surroundings = Surroundings(scope.workspace, config.secrets)
    links = [
        *built_in_links(spec, scope),
        *(hook.link(surroundings) for hook in chain),
        *callback_links(hooks or {}),
    ]
    masker = Masker(config.secrets)
    masker.learn(credential_values({**os.environ, **config.env}))
    masker.finders += [link.finds_secrets for link in links if link.finds_secrets]
    transcript = Transcript(run_dir / "transcript.jsonl", masker, config.record)
    guard = Guard(
        links, mode=spec.mode, otherwise=spec.otherwise, ask=config.ask, record=transcript.decision
    )

    supervised = config.ask is not None and spec.mode != "autonomous"
    isolation = session_isolation(
        config,
        run_dir,
        spec,
        with_closed_files(scope, links),
        sandbox=spec.has_bash and spec.sandbox.enabled,
        scripted=spec.scripted,
        ask_for_hosts=supervised,
    )
    if guard.masks_results:
        report_failures_as_output(Folders(run_dir))
    project, warnings = claude_md(scope) if spec.claude_md else ("", [])
    plugin = Folders(run_dir).plugin
    skills = write_skills_plugin(plugin, spec.skills, scope) if spec.skills else ""
    appended = (isolation.guidance, masker.text(project), masker.text(skills), spec.system_prompt)
    home = isolation.env.get("HOME") or os.path.expanduser("~")
    dispatcher = Dispatcher(guard, transcript, cwd=str(isolation.cwd), home=home)
    supervision = Supervision(guard, transcript, cwd=str(isolation.cwd))
    main, by_subagent = agent_tools(spec)
    every_tool = dict.fromkeys([*main, *(tool for own in by_subagent.values() for tool in own)])
    options = replace(
        isolated_options(isolation),
        tools=[
            tool
            for tool in every_tool
            if not tool.startswith("mcp__") and (supervised or tool != ASK_A_PERSON)
        ],
        mcp_servers=supervision.servers() if supervised else {},
        system_prompt={
            "type": "preset",
            "preset": "claude_code",
            "append": "\n\n".join(filter(None, appended)).strip(),
        },
        agents=_agents(spec, by_subagent),
        effort=spec.effort,
        model=spec.model,
        max_turns=spec.limits.turns,
        max_budget_usd=None if spec.scripted else spec.limits.budget_usd,
        hooks=chain_matchers(dispatcher),
        can_use_tool=supervision.can_use_tool,
    )
    if spec.skills:
        options.plugins = [{"type": "local", "path": str(plugin)}]
        options.skills = skill_names(spec)
    if spec.mcp_servers:
        # As a file: the SDK would put `mcp_servers`, secrets and all, on the command line.
        file = write_mcp_config(
            spec.mcp_servers, run_dir, scope.workspace, config.secrets, isolation.env
        )
        options.extra_args["mcp-config"] = str(file)
    return BuiltSession(options, transcript.path, spec, scope, dispatcher, warnings)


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
) -> Isolation:
    """The same for the agent's Bash as for `setup` and `verify`."""
    # TodoWrite carries the whole task list in each call, so the list survives a resume.
    switches = {"CLAUDE_CODE_ENABLE_TASKS": "false"}
    if spec.skills:
        # Otherwise `@path` in a skill, or in its arguments, reads that file with no hook.
        switches["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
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
        add_dirs=list(isolation.add_dirs),
    )


def callback_links(hooks: ExtraHooks) -> Iterable[Link]:
    for event, entries in hooks.items():
        if event not in _CHAINED_EVENTS:
            known = ", ".join(_CHAINED_EVENTS)
            raise Invalid.field("hooks", f"The chain has no event {event}. It has: {known}.")
        for entry in entries:
            matcher = entry if isinstance(entry, HookMatcher) else HookMatcher(hooks=[entry])
            for callback in matcher.hooks:
                name = getattr(callback, "__name__", type(callback).__name__)[:64]
                timeout = matcher.timeout or DEFAULT_TIMEOUT
                if event == "PreToolUse":
                    yield Link(name, callback_judge(callback, matcher.matcher), timeout=timeout)
                else:
                    reactors = {event: callback_reactor(callback, event, matcher.matcher)}
                    yield Link(name, reactors=reactors, timeout=timeout)


_CHAINED_EVENTS = (
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "UserPromptSubmit",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "Notification",
)


def chain_matchers(dispatcher: Dispatcher) -> dict[HookEvent, list[HookMatcher]]:
    return {
        cast(HookEvent, event): [
            HookMatcher(hooks=[callback], timeout=_CALLBACK_TIMEOUT, on_failure="block")
        ]
        for event, callback in dispatcher.callbacks().items()
    }


def _agents(spec: SpecDefinition, tools: Mapping[str, list[str]]) -> dict[str, AgentDefinition]:
    return {
        name: AgentDefinition(
            description=subagent.description or name,
            prompt=subagent.prompt or subagent.description or "Do the task that you are given.",
            tools=tools[name],
            model=subagent.model,
        )
        for name, subagent in spec.subagents.items()
    }
