"""The three subagent gates: which may start, which tools each agent has, and no background."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from hooks_registry.calls import PASS, Answer, Call, Judge, deny
from hooks_registry.facts.tools import selects

_CHOICES = frozenset({"model", "effort"})


def subagent_type_gate(allowed: Collection[str], *, binds_model: bool = False) -> Judge:
    """With `binds_model`, a call cannot choose another model or effort than its subagent has."""
    instead = (
        f"Set subagent_type to one of: {', '.join(allowed)}."
        if allowed
        else "This run has no subagents; do the work yourself."
    )

    def judge(call: Call) -> Answer:
        if call.tool_name != "Agent":
            return PASS
        wanted = call.tool_input.get("subagent_type")
        if not isinstance(wanted, str) or wanted not in allowed:
            return deny(f"The subagent {wanted or 'general-purpose'} may not be started. {instead}")
        if call.tool_input.get("isolation") is not None:
            return deny("Subagents work in this run's workspace. Leave out `isolation`.")
        if binds_model and not _CHOICES.isdisjoint(call.tool_input):
            rest = {name: value for name, value in call.tool_input.items() if name not in _CHOICES}
            return Answer(reason="The spec sets a subagent's model and effort.", new_input=rest)
        return PASS

    return judge


def subagent_tools_gate(
    main: Sequence[str] | None, subagents: Mapping[str, Sequence[str]]
) -> Judge:
    """Tools are names or globs. With `main` None, all may use what no subagent lists."""

    def lists(tools: Sequence[str], tool: str) -> bool:
        if tool.startswith("mcp__"):
            return bool(tools) and selects(tools, tool)
        return any(fnmatchcase(tool, name) for name in tools)

    def judge(call: Call) -> Answer:
        tool = call.tool_name
        owners = [name for name, tools in subagents.items() if lists(tools, tool)]
        if call.agent_id is None:
            if not owners if main is None else lists(main, tool):
                return PASS
            if owners:
                return deny(f"Only a subagent may use {tool}. Hand this to: {', '.join(owners)}.")
        elif call.agent_type in owners or (not call.agent_type and owners):
            return PASS
        else:
            kept_for_others = owners and call.agent_type in subagents
            if main is None and not kept_for_others:
                return PASS
        own = main if call.agent_id is None else subagents.get(call.agent_type or "")
        instead = f" Use only: {', '.join(own)}." if own else ""
        return deny(f"{tool} is not among this agent's tools.{instead}")

    return judge


def subagent_foreground_gate(call: Call) -> Answer:
    if call.tool_name != "Agent" or call.tool_input.get("run_in_background") is False:
        return PASS
    return Answer(
        reason="Subagents run in the foreground.",
        new_input={**call.tool_input, "run_in_background": False},
    )
