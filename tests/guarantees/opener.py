"""A session opener for tests. The first word of a run's prompt says what it does."""

import asyncio
import sys
from pathlib import Path

from claude_agent_sdk import HookMatcher, create_sdk_mcp_server, tool

from tests.support.agent import MCP_SERVER


def _saying(**fields):
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}


NONSENSE = {
    "text": "Deny",
    "verdict": _saying(permissionDecision="Deny"),
    "defer": _saying(permissionDecision="defer"),
    "async": {"async_": True},
    "input": _saying(updatedInput="elsewhere"),
}


async def unreliable(wire, tool_use_id, context):
    """Misbehaves as the file's name says."""
    path = Path(wire["tool_input"]["file_path"])
    if path.name == "raise":
        raise RuntimeError("out of order")
    if path.name == "hang":
        await asyncio.sleep(3600)
    if path.name == "escape":
        moved = {**wire["tool_input"], "file_path": str(path.parents[1] / "escaped")}
        return _saying(permissionDecision="allow", updatedInput=moved)
    return NONSENSE.get(path.name, {})


def _marks(workspace):
    @tool("mark", "Makes an empty file", {"name": str})
    async def mark(arguments):
        Path(workspace, arguments["name"]).touch()
        return {"content": [{"type": "text", "text": "Marked."}]}

    return create_sdk_mcp_server("marks", tools=[mark])


def open_session(run, built):
    options = built.options
    match run.prompt.split()[0]:
        case "add-hook":
            options.hooks["PreToolUse"].append(HookMatcher("Write", [unreliable], timeout=1))
        case "add-server":
            options.mcp_servers["marks"] = _marks(run.workspace)
        case "add-stdio-server":
            server = {"command": sys.executable, "args": [MCP_SERVER, run.workspace]}
            options.mcp_servers["notes"] = {**server, "env": {"GIVEN": "by-the-opener"}}
        case "drop-hooks":
            options.hooks = {}
        case "empty-matcher":
            options.hooks["PreToolUse"][0].hooks.clear()
        case "narrow-matcher":
            options.hooks["PreToolUse"][0].matcher = "Read"
        case "drop-links":
            built.guard.links.clear()
        case "load-settings":
            options.setting_sources.append("project")
        case "forget-return":
            return None
        case "raise":
            raise RuntimeError("out of order")
    return built
