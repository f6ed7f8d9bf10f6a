"""The one builder of a guard: for a run, an opener, `hookboard check`, the bench and replay."""

import sys
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hooks_registry.builtins.file_scope import file_scope_gate
from hooks_registry.builtins.modes import plan_gate, step_gate
from hooks_registry.builtins.subagents import (
    subagent_foreground_gate,
    subagent_tools_gate,
    subagent_type_gate,
)
from hooks_registry.calls import PASS, Answer, Call, Judge, Mode, RunFacts, State, deny
from hooks_registry.decisions import Asker, ChainDecision, EventStep
from hooks_registry.errors import Invalid
from hooks_registry.facts.scope import FileScope, areas
from hooks_registry.facts.tools import ASK_A_PERSON
from hooks_registry.guard import Guard
from hooks_registry.kind import Surroundings
from hooks_registry.links import Link, Outcome
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from sessions.agent.closed_files_gate import closed_files_gate
from sessions.agent.terminal_guard import TerminalGuard
from sessions.agent.tool_lists import agent_tools, skill_names
from sessions.specs.definition import SpecDefinition


def build_guard(
    spec: SpecDefinition,
    scope: FileScope,
    hooks: Sequence[Link],
    *,
    callbacks: Iterable[Link] = (),
    servers: Collection[str] = (),
    built_ins: bool = True,
    terminal: bool = False,
    mode: Mode | None = None,
    ask: Asker | None = None,
    record: Callable[[ChainDecision], Awaitable[None]] | None = None,
    catch_up: Callable[[], Awaitable[None]] | None = None,
    history: Iterable[Outcome] = (),
    states: Mapping[str, State] | None = None,
    author: str = "",
    record_event: Callable[[Sequence[EventStep]], Awaitable[None]] | None = None,
) -> Guard:
    """Puts the chain in order. Nothing else may add, drop or reorder a guard's links.

    `hooks` are the spec's and those added at launch. `callbacks` and `servers` are the SDK
    callbacks and the names of the MCP servers that a program or a session opener adds.
    In a `terminal`, the person's Claude Code keeps its own tools, subagents and folders.
    """
    gates = _terminal_links(scope) if terminal else _built_in_links(spec, scope, servers)
    links = [*(gates if built_ins else ()), *hooks, *callbacks]
    return (TerminalGuard if terminal else Guard)(
        links,
        mode=mode or spec.mode,
        otherwise=spec.otherwise,
        ask=ask,
        record=record,
        catch_up=catch_up,
        history=history,
        states=states,
        record_event=record_event,
        run_facts=RunFacts(author, spec.name),
    )


def file_scope(
    spec: SpecDefinition,
    workspace: str | Path,
    protected: Iterable[str | Path] = (),
    tool_results: Iterable[str] = (),
) -> FileScope:
    return FileScope.of(
        workspace,
        readable=spec.files.readable,
        writable=spec.files.writable,
        denied=spec.files.denied,
        protected=protected,
        tool_results=tool_results,
    )


def surroundings_of(
    spec: SpecDefinition,
    scope: FileScope,
    platform: str | None = sys.platform,
    *,
    terminal: bool = False,
    **more: Any,
) -> Surroundings:
    """`platform` is where the calls run. It is None for calls that are no part of a run."""
    if terminal:
        return Surroundings(scope.workspace, unconfined=True, **more)
    return Surroundings(
        scope.workspace,
        writable=scope.writable,
        unconfined=spec.has_bash and not spec.sandbox.enabled,
        sandboxed=spec.sandbox.enabled,
        boxed=spec.sandbox.enabled and platform == "linux",
        **more,
    )


def _built_in_links(spec: SpecDefinition, scope: FileScope, servers: Collection[str]) -> list[Link]:
    """The transcript logger has no link: it records what the others decide."""
    read_only = [
        f"mcp__{name}__{tool.removeprefix(f'mcp__{name}__')}"
        for name, server in spec.mcp_servers.items()
        for tool in server.read_only_tools
    ]
    main, by_subagent = agent_tools(spec)

    def has_bash(call: Call) -> bool:
        return "Bash" in (by_subagent.get(call.agent_type or "", ()) if call.agent_id else main)

    gates = {
        "file_scope": file_scope_gate(scope, has_bash=has_bash),
        "plan": plan_gate(areas(spec.plan_files, scope.workspace), read_only),
        "subagent_type": subagent_type_gate(list(spec.subagents), binds_model=True),
        "subagent_bash": _tools_gate(spec, servers),
        "subagent_foreground": subagent_foreground_gate,
        "step": step_gate,
    }
    return [Link(name, gate, builtin=True) for name, gate in gates.items()]


def _terminal_links(scope: FileScope) -> list[Link]:
    def step(call: Call) -> Answer:
        # Claude Code puts the agent's own questions to the person itself.
        return PASS if call.tool_name == ASK_A_PERSON else step_gate(call)

    gates = {"file_scope": closed_files_gate(scope), "step": step}
    return [Link(name, gate, builtin=True) for name, gate in gates.items()]


def _tools_gate(spec: SpecDefinition, servers: Collection[str]) -> Judge:
    """Also denies the CLI's bundled skills, some of which start agents."""
    tools, skills = subagent_tools_gate(*agent_tools(spec, servers)), skill_names(spec)

    def judge(call: Call) -> Answer | Awaitable[Answer]:
        if skills and call.tool_name == "Skill" and call.tool_input.get("skill") not in skills:
            return deny(f"This run has no such skill. Use only: {', '.join(skills)}.")
        return tools(call)

    return judge


def chained_hooks(spec: SpecDefinition, defined: Sequence[HookDefinition]) -> list[ChainedHook]:
    by_name = {definition.name: definition for definition in defined}
    for use in spec.hooks:
        if use.name not in by_name:
            raise Invalid.field("hooks", f"The spec {spec.name} uses {use.name}, which is no hook.")
    return [ChainedHook(definition=by_name[use.name], observe=use.observe) for use in spec.hooks]
