"""The plan gate: in plan mode, only what is known to read passes."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from hooks_registry.builtins.file_scope import READING_TOOLS, SEARCHING_TOOLS, WRITING_TOOLS
from hooks_registry.calls import PASS, Answer, Call, Judge, deny
from hooks_registry.scope import Area

KNOWN_TO_READ = {
    *READING_TOOLS,
    *SEARCHING_TOOLS,
    "WebFetch",
    "WebSearch",
    "AskUserQuestion",
    # A subagent's own calls pass this gate one by one.
    "Agent",
    # The task list lives in the conversation, not in the workspace.
    "TodoWrite",
}


def plan_gate(plan_files: Sequence[Area] = (), read_only_tools: Sequence[str] = ()) -> Judge:
    instead = "Read, search and present your plan"
    if plan_files:
        instead += f"; you may write only {', '.join(area.pattern for area in plan_files)}"

    def judge(call: Call) -> Answer:
        tool = call.tool_name
        if call.mode != "plan" or tool in KNOWN_TO_READ:
            return PASS
        if tool.startswith("mcp__") and any(fnmatchcase(tool, name) for name in read_only_tools):
            return PASS
        path = call.tool_input.get(WRITING_TOOLS[tool]) if tool in WRITING_TOOLS else None
        if isinstance(path, str) and all(
            any(area.holds(real) for area in plan_files) for real in call.real_paths(path)
        ):
            return PASS
        return deny(f"The run is in plan mode, where {tool} may not change anything. {instead}.")

    return judge
