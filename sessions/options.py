"""From a spec to SDK options in which every tool call takes the chain."""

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

from hooks_registry.analysis.shell.reading import MAGIC
from hooks_registry.errors import Invalid
from hooks_registry.facts.disk import Disk
from hooks_registry.facts.machine import on_machine
from hooks_registry.facts.scope import FileScope
from hooks_registry.facts.tools import ASK_A_PERSON, is_of_server
from hooks_registry.guard import Guard
from hooks_registry.links import DEFAULT_TIMEOUT, Link
from hooks_registry.protocol.dispatch import Dispatcher
from hooks_registry.protocol.wire import Callback, callback_judge, callback_reactor
from hooks_registry.record.transcript import Transcript
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.secrecy.masking import Masker
from sessions.agent.chains import (
    agent_tools,
    built_in_links,
    chained_hooks,
    skill_names,
    stray_tool_warnings,
    surroundings_of,
    tool_guidance,
)
from sessions.agent.hook_sandbox import HookSandbox
from sessions.agent.instructions import claude_md
from sessions.agent.long_commands import LongCommands
from sessions.agent.managed_settings import refuse_conflicts
from sessions.agent.mcp_servers import write_mcp_config
from sessions.agent.network import guard_fetches, with_proxy_names
from sessions.agent.session_config import (
    SessionConfig,
    isolated_options,
    session_isolation,
    session_scope,
    with_box,
)
from sessions.agent.skills import write_skills_plugin
from sessions.agent.supervision import Supervision
from sessions.isolation.closed import with_closed_files
from sessions.specs.definition import SpecDefinition

# Longer than any question may wait. Each hook in the chain has its own, short timeout.
_CALLBACK_TIMEOUT = 20 * 24 * 3600

_GUARDED = (
    "Git's config and hooks, and editor and shell settings, are read-only in this workspace, "
    "because code runs outside the sandbox: {}."
)

ExtraHooks = Mapping[str, Sequence[Callback | HookMatcher]]


@dataclass
class BuiltSession:
    options: ClaudeAgentOptions
    transcript_path: Path
    spec: SpecDefinition
    scope: FileScope
    dispatcher: Dispatcher
    commands: LongCommands
    warnings: Sequence[str] = ()
    machine: Disk = field(default_factory=Disk)
    """What the chain learnt of this machine when it was built."""
    attachments: Sequence[Path] = ()
    cli_env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Without WebFetch's proxy. A stdio MCP server gets a few of these."""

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
    machine = Disk()
    with on_machine(machine):
        scope = session_scope(config, run_dir, spec)
    sandbox = spec.has_bash and spec.sandbox.enabled
    folders = config.folders(run_dir)
    scope = with_box(scope, folders) if sandbox else scope

    chain = config.chain
    if chain is None:
        chain = chained_hooks(spec, list(map(HookDefinition.parse, config.hooks)))
    masker = config.masker()
    hook_sandbox = HookSandbox(config, run_dir, spec, scope, masker)
    surroundings = surroundings_of(
        spec,
        scope,
        secrets=config.secrets,
        masker=masker,
        sandbox=hook_sandbox,
        seals=config.seals,
        private=config.private,
    )
    with on_machine(machine):
        links = [
            *built_in_links(spec, scope),
            *(hook.link(surroundings) for hook in chain),
            *callback_links(hooks or {}),
        ]
    masker.finders += [link.finds_secrets for link in links if link.finds_secrets]
    transcript = Transcript(run_dir / "transcript.jsonl", masker, config.record)
    guard = Guard(
        links, mode=spec.mode, otherwise=spec.otherwise, ask=config.ask, record=transcript.decision
    )

    hook_sandbox.config = config = config.beside(spec, links)
    hook_sandbox.scope = closed_scope = with_closed_files(scope, links)
    supervised = config.ask is not None and spec.mode != "autonomous"
    refuse_conflicts(spec, closes_files=bool(closed_scope.unsearched))
    isolation = session_isolation(
        with_proxy_names(config, spec),
        run_dir,
        spec,
        closed_scope,
        sandbox=sandbox,
        scripted=spec.scripted,
        ask_for_hosts=supervised,
        failures_as_output=guard.masks_results,
    )
    project, warnings = claude_md(closed_scope) if spec.claude_md else ("", [])
    if sandbox and config.private and config.on_host:
        warnings.append(_GUARDED.format(" and ".join(config.on_host)))
    plugin = folders.plugin
    skills = write_skills_plugin(plugin, spec.skills, closed_scope, warnings) if spec.skills else ""
    appended = (isolation.guidance, masker.text(project), masker.text(skills), spec.system_prompt)
    # As a file: Linux limits an argument to 128 KiB.
    instructions = folders.instructions
    told = "\n\n".join(filter(None, [tool_guidance(spec), *appended])).strip()
    instructions.write_text(told, encoding="utf-8")
    home = isolation.env.get("HOME") or os.path.expanduser("~")
    dispatcher = Dispatcher(guard, transcript, cwd=str(isolation.cwd), home=home)
    commands = LongCommands(seconds=spec.limits.command_seconds, mark=folders.id)
    supervision = Supervision(
        guard, transcript, commands, workspace=scope.workspace, private=not config.guards_checkout
    )
    dispatcher.finish_result, dispatcher.is_old_news = supervision.finish, commands.is_old_news
    if isolation.proxy and supervised:
        isolation.proxy.ask = supervision.allows_host
    main, by_subagent = agent_tools(spec)
    every_tool = dict.fromkeys([*main, *(tool for own in by_subagent.values() for tool in own)])
    options = replace(
        isolated_options(isolation),
        tools=[
            tool
            for tool in every_tool
            if not tool.startswith("mcp__") and (supervised or tool != ASK_A_PERSON)
        ],
        mcp_servers=supervision.servers(plans=supervised, commands=spec.has_bash),
        system_prompt={"type": "preset", "preset": "claude_code"},
        extra_args={"append-system-prompt-file": str(instructions)},
        agents=_agents(spec, by_subagent),
        effort=spec.effort,
        model=spec.model,
        max_turns=spec.limits.turns,
        max_budget_usd=None if spec.scripted else spec.limits.budget_usd,
        hooks=chain_matchers(dispatcher),
        can_use_tool=supervision.can_use_tool,
    )
    guard_fetches(options, isolation, dispatcher, spec, run_dir)
    if spec.skills:
        options.plugins = [{"type": "local", "path": str(plugin)}]
        options.skills = skill_names(spec)
    if spec.mcp_servers:
        # As a file: the SDK would put `mcp_servers`, secrets and all, on the command line.
        file = write_mcp_config(
            spec.mcp_servers, run_dir, scope.workspace, config.secrets, isolation.env
        )
        options.extra_args["mcp-config"] = str(file)
    return BuiltSession(
        options,
        transcript.path,
        spec,
        scope,
        dispatcher,
        commands,
        [*warnings, *stray_tool_warnings(spec)],
        machine,
        config.attachments,
        isolation.env,
    )


def callback_links(hooks: ExtraHooks) -> Iterable[Link]:
    for event, entries in hooks.items():
        if event not in _CHAINED_EVENTS:
            known = ", ".join(_CHAINED_EVENTS)
            raise Invalid.field("hooks", f"The chain has no event {event}. It has: {known}.")
        for entry in entries if isinstance(entries, Iterable) else [entries]:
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
            tools=[offered for tool in tools[name] for offered in _offered(tool, spec)],
            model=subagent.model,
        )
        for name, subagent in spec.subagents.items()
    }


def _offered(tool: str, spec: SpecDefinition) -> list[str]:
    """The only glob that the CLI knows is a whole server. The tools gate then narrows it."""
    if not tool.startswith("mcp__") or not MAGIC.search(tool):
        return [tool]
    return [f"mcp__{name}__*" for name in spec.mcp_servers if is_of_server(tool, name)] or [tool]
