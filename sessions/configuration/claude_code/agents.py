"""The subagents of .claude/agents. One whose limits cannot be kept is left out whole."""

import json
import re
from fnmatch import fnmatchcase

from hooks_registry.errors import HookboardError
from sessions.configuration.claude_code.draft import ImportDraft
from sessions.configuration.claude_code.formats import Agent, read
from sessions.configuration.claude_code.permission_settings import READING
from sessions.configuration.files.file import Document

_FRONT_MATTER = re.compile(r"\s*(---[ \t]*\n.*?\n)---[ \t]*(?:\n|$)(.*)", re.DOTALL)
# Claude Code writes descriptions with colons in them, unquoted, and reads them back.
_BARE_DESCRIPTION = re.compile(r"^description: +([^\s\"'|>].*)$(?!\n[ \t]+\S)", re.MULTILINE)


def carry_agent(draft: ImportDraft, document: Document) -> None:
    subagents = draft.spec.setdefault("subagents", {})
    try:
        agent, prompt = _parts(document)
        subagent = {
            "description": agent.description.strip(),
            "prompt": prompt.strip(),
            "tools": _tools(draft, agent, document.name),
            "model": None if agent.model == "inherit" else agent.model,
        }
        if agent.name in subagents:
            raise HookboardError(f"Another file defines {agent.name} too.")
        names: dict[str, object] = {name: {} for name in subagents}
        if why := draft.problem_with(subagents=names | {agent.name: subagent}):
            raise HookboardError(why)
    except HookboardError as error:
        draft.leave_out(document.name, f"{error} The subagent cannot be started.")
        return
    subagents[agent.name] = subagent
    if agent.permission_mode not in (None, "default", "plan"):
        where = f"{document.name}, permissionMode {agent.permission_mode}"
        draft.leave_out(where, "Its calls are judged like the main agent's.")
    for key in agent.other_keys():
        draft.leave_out(f"{document.name}, {key}", "Subagents have no such setting here.")


def _parts(document: Document) -> tuple[Agent, str]:
    found = _FRONT_MATTER.match(document.text.replace("\r\n", "\n"))
    if found is None:
        raise HookboardError("It does not start with front matter between --- lines.")
    front = _BARE_DESCRIPTION.sub(
        lambda bare: f"description: {json.dumps(bare[1], ensure_ascii=False)}", found[1]
    )
    agent = read(Agent, Document(document.name, front.encode()))
    if agent.hooks:
        raise HookboardError("It has hooks of its own, and here hooks belong to the whole spec.")
    if agent.permission_mode == "dontAsk":
        raise HookboardError("One subagent alone cannot have permissionMode dontAsk.")
    return agent, found[2]


def _names(listed: str | list[str] | None) -> list[str]:
    text = listed if isinstance(listed, str) else ",".join(listed or [])
    names = re.findall(r"[^\s,(]+(?:\([^)]*\)?)?", text)
    return [f"{name}__*" if re.fullmatch(r"mcp__((?!__).)+", name) else name for name in names]


def _tools(draft: ImportDraft, agent: Agent, where: str) -> list[str] | None:
    inherited: list[str] = draft.spec["tools"]
    tools = []
    for tool in inherited if agent.tools in (None, "*", ["*"]) else _names(agent.tools):
        if any(fnmatchcase(tool, each) for each in inherited):
            tools.append(tool)
        else:
            draft.leave_out(f"{where}, tool {tool}", "The subagent goes without it.")
    # A ban on part of a tool or server takes all of it.
    for banned in (name.partition("(")[0] for name in _names(agent.disallowed_tools)):
        tools = [t for t in tools if not fnmatchcase(t, banned) and not fnmatchcase(banned, t)]
    if agent.permission_mode == "plan":
        tools = [tool for tool in tools if tool in (*READING, "WebFetch", "WebSearch")]
    if not tools:
        raise HookboardError("None of its tools can be carried over.")
    return None if tools == inherited else tools
