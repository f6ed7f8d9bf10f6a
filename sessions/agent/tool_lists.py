"""The tools and skills that a spec gives to the main agent and to each subagent."""

from collections.abc import Collection

from hooks_registry.facts.tools import (
    ASK_A_PERSON,
    AWAIT_COMMAND,
    PRESENT_PLAN,
    STOP_COMMAND,
    WITH_BASH,
    is_of_server,
)
from sessions.specs.definition import SpecDefinition
from sessions.specs.field_types import SKILLS_PLUGIN, skill_name
from sessions.specs.mcp import OWN_SERVER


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


def skill_names(spec: SpecDefinition) -> list[str]:
    return [f"{SKILLS_PLUGIN}:{skill_name(folder)}" for folder in spec.skills]
