"""The gates of two modes: plan mode lets only reading pass, and interactive mode always asks."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from hooks_registry.builtins.file_scope import READING_TOOLS, SEARCHING_TOOLS, WRITING_TOOLS
from hooks_registry.calls import PASS, Answer, Call, Judge, deny
from hooks_registry.facts.scope import Area
from hooks_registry.facts.tools import ASK_A_PERSON, PRESENT_PLAN, WITH_BASH, as_the_cli_names

STEPPING = Answer("ask", "The run is in interactive mode, where every call needs approval.")
KNOWN_TO_READ = {
    *READING_TOOLS,
    *SEARCHING_TOOLS,
    "WebFetch",
    "WebSearch",
    ASK_A_PERSON,
    # A subagent's own calls pass this gate one by one.
    "Agent",
    # The task list lives in the conversation, not in the workspace.
    "TodoWrite",
    # A skill is only text: what it tells the agent to do passes this gate call by call.
    "Skill",
}


def plan_gate(plan_files: Sequence[Area] = (), read_only_tools: Sequence[str] = ()) -> Judge:
    read_only = list(map(as_the_cli_names, read_only_tools))
    instead = "Read, search and present your plan"
    if plan_files:
        instead += f"; you may write only {', '.join(area.pattern for area in plan_files)}"

    def judge(call: Call) -> Answer:
        tool = call.tool_name
        if call.mode != "plan" or tool in KNOWN_TO_READ or tool in WITH_BASH:
            return PASS
        if tool == PRESENT_PLAN:
            return Answer("ask", "The agent presents its plan.")
        if tool.startswith("mcp__") and any(fnmatchcase(tool, name) for name in read_only):
            return PASS
        path = call.tool_input.get(WRITING_TOOLS[tool]) if tool in WRITING_TOOLS else None
        if isinstance(path, str) and all(
            any(area.holds(real) for area in plan_files) for real in call.real_paths(path)
        ):
            return PASS
        return deny(f"The run is in plan mode, where {tool} may not change anything. {instead}.")

    return judge


def plan_news(planning: bool) -> str:
    """What the model is told when plan mode starts or ends."""
    if not planning:
        return "Plan mode has ended. You may now make changes."
    return (
        "Plan mode is on. Read and search, but change nothing and run no commands. When you know "
        f"what you would do, present your plan with {PRESENT_PLAN} and wait for the answer."
    )


def step_gate(call: Call) -> Answer:
    if call.tool_name == ASK_A_PERSON:
        return Answer("ask", "The agent has a question.")
    return STEPPING if call.mode == "interactive" else PASS
