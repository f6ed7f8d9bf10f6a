"""A spec's chain: the built-ins as it configures them, then its hooks."""

import sys
from collections.abc import Awaitable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from hooks_registry.builtins.file_scope import file_scope_gate
from hooks_registry.builtins.plan import plan_gate
from hooks_registry.builtins.step import step_gate
from hooks_registry.builtins.subagents import (
    subagent_foreground_gate,
    subagent_tools_gate,
    subagent_type_gate,
)
from hooks_registry.calls import Answer, Call, Judge, deny
from hooks_registry.errors import Invalid
from hooks_registry.facts.scope import FileScope, areas
from hooks_registry.facts.tools import (
    ASK_A_PERSON,
    AWAIT_COMMAND,
    PRESENT_PLAN,
    STOP_COMMAND,
    WITH_BASH,
    is_of_server,
)
from hooks_registry.kind import Surroundings
from hooks_registry.links import Link
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from sessions.specs.definition import SpecDefinition
from sessions.specs.mcp import OWN_SERVER
from sessions.specs.work import SKILLS_PLUGIN, skill_name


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
    spec: SpecDefinition, scope: FileScope, platform: str | None = sys.platform, **more: Any
) -> Surroundings:
    """`platform` is where the calls run. It is None for calls that are no part of a run."""
    return Surroundings(
        scope.workspace,
        writable=scope.writable,
        unconfined=spec.has_bash and not spec.sandbox.enabled,
        sandboxed=spec.sandbox.enabled,
        boxed=spec.sandbox.enabled and platform == "linux",
        **more,
    )


def agent_tools(
    spec: SpecDefinition, servers: Collection[str] = ()
) -> tuple[list[str], dict[str, list[str]]]:
    """The main agent's tools, and each subagent's.

    An MCP server that no list mentions is the main agent's, with all its tools.
    """
    whole = (f"mcp__{server}__*" for server in _unlisted_servers(spec, servers))
    shared = [*_with_companions(spec.tools), *(["Skill"] if spec.skills else []), *whole]
    main = [
        *shared,
        *(["Agent"] if spec.subagents else []),
        *([] if spec.mode == "autonomous" else [ASK_A_PERSON, PRESENT_PLAN]),
    ]
    return main, {
        name: shared if subagent.tools is None else _with_companions(subagent.tools)
        for name, subagent in spec.subagents.items()
    }


def tool_guidance(spec: SpecDefinition) -> str:
    """Corrects what the CLI's descriptions of Bash and Agent promise, which no setting changes."""
    commands = (
        "A foreground command is ended at its timeout. Start a server or a longer job with "
        f"run_in_background, wait for it with {AWAIT_COMMAND}, and end it with {STOP_COMMAND}. "
        "There is no Monitor tool."
    )
    subagents = "Subagents always run in the foreground, and `isolation` is not available."
    return "\n".join([commands] * ("Bash" in spec.tools) + [subagents] * bool(spec.subagents))


def _with_companions(tools: list[str]) -> list[str]:
    return [*tools, *WITH_BASH] if "Bash" in tools else tools


def _listed_mcp_tools(spec: SpecDefinition) -> list[str]:
    listed = [*spec.tools, *(tool for name in spec.subagents for tool in spec.tools_of(name))]
    return [tool for tool in dict.fromkeys(listed) if tool.startswith("mcp__")]


def _unlisted_servers(spec: SpecDefinition, servers: Collection[str] = ()) -> list[str]:
    listed = _listed_mcp_tools(spec)
    return [
        server
        for server in dict.fromkeys([*spec.mcp_servers, *servers])
        if server != OWN_SERVER and not any(is_of_server(tool, server) for tool in listed)
    ]


def stray_tool_warnings(spec: SpecDefinition) -> list[str]:
    """A slip in a server's name would otherwise hand out all its tools unnoticed."""
    whole = ", ".join(_unlisted_servers(spec))
    return [
        f"{tool} names none of the spec's MCP servers. No list names {whole}, so the main agent "
        "has every tool there."
        for tool in _listed_mcp_tools(spec)
        if whole and not any(is_of_server(tool, server) for server in spec.mcp_servers)
    ]


def built_in_links(
    spec: SpecDefinition, scope: FileScope, servers: Collection[str] = ()
) -> list[Link]:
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


def skill_names(spec: SpecDefinition) -> list[str]:
    return [f"{SKILLS_PLUGIN}:{skill_name(folder)}" for folder in spec.skills]


def _tools_gate(spec: SpecDefinition, servers: Collection[str]) -> Judge:
    """The CLI has skills of its own, and some of them start agents."""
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
