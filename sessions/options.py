"""From a spec to SDK options in which every tool call takes the chain."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from claude_agent_sdk import (
    AgentDefinition,
    ClaudeAgentOptions,
)

from hooks_registry.analysis.shell.reading import MAGIC
from hooks_registry.calls import Mode, State
from hooks_registry.errors import Invalid
from hooks_registry.facts.disk import Disk, on_machine
from hooks_registry.facts.scope import FileScope
from hooks_registry.facts.tools import ASK_A_PERSON, is_of_server
from hooks_registry.guard import Guard
from hooks_registry.kind import Finished, Job
from hooks_registry.links import Outcome, masks_results
from hooks_registry.protocol.dispatch import Dispatcher
from hooks_registry.record.transcript import Transcript
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.secrecy.masking import Masker
from sessions.agent.callbacks import ExtraHooks, callback_links, chain_matchers
from sessions.agent.guard_builder import build_guard, chained_hooks, surroundings_of
from sessions.agent.guard_snapshot import GuardSnapshot
from sessions.agent.hook_sandbox import HookSandbox
from sessions.agent.instructions import claude_md
from sessions.agent.long_commands import LongCommands
from sessions.agent.managed_settings import refuse_conflicts
from sessions.agent.mcp_servers import write_mcp_config
from sessions.agent.network import WebFetches, with_proxy_names
from sessions.agent.program.run import ProgramRun
from sessions.agent.program.stored_spec import fetch_spec
from sessions.agent.session_config import (
    SessionConfig,
    isolated_options,
    session_isolation,
    session_scope,
    with_box,
)
from sessions.agent.skills import write_skills_plugin
from sessions.agent.supervision import Supervision
from sessions.agent.tool_lists import agent_tools, skill_names, stray_tool_warnings, tool_guidance
from sessions.isolation.closed import with_closed_files
from sessions.specs.definition import SpecDefinition

_GUARDED = (
    "Git's config and hooks, and editor and shell settings, are read-only in this workspace, "
    "because code runs outside the sandbox: {}."
)

_NO_WAKING = (
    "Background commands are killed when you end your turn, and you are not woken for them. Await "
    "any whose result you need."
)


@dataclass
class BuiltSession:
    """The options for a `ClaudeSDKClient`, with the objects behind their callbacks."""

    options: ClaudeAgentOptions
    transcript_path: Path
    spec: SpecDefinition
    scope: FileScope
    dispatcher: Dispatcher
    supervision: Supervision
    commands: LongCommands
    warnings: Sequence[str] = ()
    machine: Disk = field(default_factory=Disk)
    """What the chain learnt of this machine when it was built."""
    attachments: Sequence[Path] = ()
    cli_env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The CLI's variables without WebFetch's proxy. A stdio MCP server gets a few of them."""
    run: ProgramRun | None = None
    """What records the session, if the config has a `server`."""

    async def __aenter__(self) -> Self:
        if self.run:
            self.run.waits_for_end = True
        return self

    async def __aexit__(self, _: object, error: BaseException | None, traceback: object) -> None:
        """Ends the run on the server, with the exception that ended the block."""
        if self.run:
            self.run.waits_for_end = False
            await asyncio.shield(asyncio.to_thread(self.run.end, error))

    @property
    def url(self) -> str | None:
        """The run's page on the server, from the first prompt on."""
        return self.run.url if self.run else None

    @property
    def guard(self) -> Guard:
        return self.dispatcher.guard

    @property
    def masker(self) -> Masker:
        return self.dispatcher.transcript.masker

    def snapshot(self, chained: int) -> GuardSnapshot:
        """What replay needs. The first `chained` hooks are stored ones, and the rest callbacks."""
        hooks = [link for link in self.guard.links if not link.builtin]
        own, opened = hooks[:chained], hooks[chained:]
        servers = self.options.mcp_servers
        # Look these facts up now: a replayed draft may need them, though this chain did not.
        self.machine.resolve(self.machine.expand("~"))
        self.machine.temp_folder()
        self.machine.ignores_case()
        return GuardSnapshot(
            workspace=str(self.scope.workspace),
            home=self.dispatcher.home,
            machine=self.machine.facts,
            protected=list(map(str, self.scope.protected)),
            tool_results=list(self.scope.tool_results),
            box=self.scope.box,
            attachments=list(map(str, self.attachments)),
            servers=list(servers) if isinstance(servers, dict) else [],
            opener_hooks=[link.name for link in opened if link.judge],
            silent_hooks=[link.name for link in own if not link.judge],
        )


@dataclass(frozen=True)
class Additions:
    """The hook callbacks and MCP servers that a session opener adds."""

    hooks: ExtraHooks = field(default_factory=dict)
    servers: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Driver:
    """The facts and callbacks of the program that drives a session, such as a worker."""

    mode: Mode | None = None
    """The mode to start in, if not the spec's."""
    history: Iterable[Outcome] = ()
    """What came of the run's earlier calls. It is read only if a hook counts calls."""
    states: Mapping[str, State] = field(default_factory=dict, repr=False)
    """What each hook remembers of the run's earlier attempts, by the hook's name."""
    author: str = ""
    """The name of the person who launched the run, for hooks."""
    catch_up: Callable[[], Awaitable[None]] | None = None
    """Awaited before each call is judged, so that the driver can switch the guard's mode."""
    was_sent: Callable[[str], bool] = lambda _: False
    """Whether a person sent that prompt and still awaits its answer."""
    wakes: bool = True
    """Whether a background command that ends may start a turn."""
    told_of_plan_mode: bool | None = False
    """Whether the model believes that it is in plan mode. None if that is unknown."""
    keeps_files: bool = True
    """Whether the transcript and the audit log are written to the session's folder."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further fields of `ClaudeAgentOptions`, such as `resume`."""
    opener: Callable[[BuiltSession], Additions] | None = None
    """Is shown a session that never runs. The real one is built with what it returns."""


def build_session_options(
    config: SessionConfig | Mapping[str, Any],
    run_dir: str | Path,
    spec: SpecDefinition | Mapping[str, Any] | str,
    hooks: ExtraHooks | None = None,
    *,
    driver: Driver | None = None,
) -> BuiltSession:
    """`hooks` are plain SDK callbacks or matchers, by event. They come last in the chain.

    If `config` has a `server`, `spec` is the name of a spec there, and the session is recorded.
    """
    config = config if isinstance(config, SessionConfig) else SessionConfig(**config)
    driver = driver or Driver()
    if not (config.server or isinstance(spec, str)):
        return _build(config, run_dir, SpecDefinition.parse(spec), hooks, driver)
    offer = fetch_spec(config, spec)
    run = ProgramRun(config, offer)
    built = _build(run.config, run_dir, offer.spec, hooks, replace(driver, author=offer.person))
    snapshot = partial(built.snapshot, len(offer.chain))
    callbacks = run.attach(built.dispatcher, snapshot, config.folders(Path(run_dir)))
    built.run, built.options.hooks = run, chain_matchers(callbacks)
    return built


def _build(
    config: SessionConfig,
    run_dir: str | Path,
    spec: SpecDefinition,
    hooks: ExtraHooks | None,
    driver: Driver,
) -> BuiltSession:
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

    async def hook_sandbox(job: Job) -> Finished:
        return await HookSandbox(config, run_dir, spec, closed_scope, masker)(job)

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
        links = [hook.link(surroundings) for hook in chain]
    callbacks = list(callback_links(hooks or {}))
    masker.finders += [link.finds_secrets for link in links if link.finds_secrets]
    path = run_dir / "transcript.jsonl"
    transcript = Transcript(path, masker, config.record, files=driver.keeps_files)

    config = config.beside(spec, links)
    closed_scope = with_closed_files(scope, links)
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
        failures_as_output=masks_results(links),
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
    told = f"{_NO_WAKING}\n\n{told}" if spec.has_bash and not driver.wakes else told
    instructions.write_text(told, encoding="utf-8")
    home = isolation.env.get("HOME") or os.path.expanduser("~")
    commands = LongCommands(seconds=spec.limits.command_seconds, mark=folders.id)
    fetching = spec.has_tool("WebFetch")
    fetches = WebFetches(isolation, links, transcript, spec, run_dir) if fetching else None
    main, by_subagent = agent_tools(spec)
    every_tool = dict.fromkeys([*main, *(tool for own in by_subagent.values() for tool in own)])
    options = replace(
        isolated_options(isolation),
        tools=[
            tool
            for tool in every_tool
            if not tool.startswith("mcp__") and (supervised or tool != ASK_A_PERSON)
        ],
        env=fetches.env if fetches else isolation.env,
        system_prompt={"type": "preset", "preset": "claude_code"},
        extra_args={"append-system-prompt-file": str(instructions)},
        agents=_agents(spec, by_subagent),
        effort=spec.effort,
        model=spec.model,
        max_turns=spec.limits.turns,
        max_budget_usd=None if spec.scripted else spec.limits.budget_usd,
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
    warnings += stray_tool_warnings(spec)

    def guarded(added: Additions, history: Iterable[Outcome]) -> BuiltSession:
        """Unlike the steps above, this starts nothing, so it can be repeated after an opener."""
        with on_machine(machine):
            guard = build_guard(
                spec,
                scope,
                links,
                callbacks=[*callbacks, *callback_links(added.hooks)],
                servers=added.servers,
                mode=driver.mode,
                ask=config.ask,
                record=transcript.decision,
                catch_up=driver.catch_up,
                history=history,
                states=driver.states,
                author=driver.author,
                record_event=transcript.event,
            )
        supervision = Supervision(
            guard,
            transcript,
            commands,
            workspace=scope.workspace,
            private=not config.guards_checkout,
            fetches=fetches,
        )
        if isolation.proxy and supervised:
            isolation.proxy.ask = supervision.allows_host
        dispatcher = Dispatcher(
            guard,
            transcript,
            cwd=str(isolation.cwd),
            home=home,
            before_call=supervision.note_loop,
            finish_result=supervision.finish,
            is_old_news=commands.is_old_news,
            was_sent=driver.was_sent,
            wakes=driver.wakes,
            resumed=bool(driver.options.get("resume")),
            told_of_plan_mode=driver.told_of_plan_mode,
        )
        own_server = supervision.servers(plans=supervised, commands=spec.has_bash)
        complete = replace(
            options,
            mcp_servers={**own_server, **added.servers},
            hooks=chain_matchers(dispatcher.callbacks()),
            can_use_tool=supervision.can_use_tool,
            **driver.options,
        )
        return BuiltSession(
            complete,
            transcript.path,
            spec,
            scope,
            dispatcher,
            supervision,
            commands,
            warnings,
            machine,
            config.attachments,
            isolation.env,
        )

    added = driver.opener(guarded(Additions(), ())) if driver.opener else Additions()
    return guarded(added, driver.history)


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
