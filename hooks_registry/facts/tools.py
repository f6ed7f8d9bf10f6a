"""The CLI's tools and their input fields, and lists of tool names as people type them."""

import difflib
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from hooks_registry.registry.schema import Words

TOOLS = {
    "Read": "Read files",
    "Write": "Create and overwrite files",
    "Edit": "Change files",
    "Glob": "Find files by name",
    "Grep": "Search in files",
    "NotebookEdit": "Change notebooks",
    "Bash": "Run commands",
    "WebFetch": "Fetch web pages",
    "WebSearch": "Search the web",
    "TodoWrite": "Keep a task list",
}
"""What a spec can list. `Agent` comes with subagents."""

PUSH_BRANCH = "PushBranch"
"""Not a tool of the agent's, but a person's push. Only the hooks that name it judge it."""
_NAMES_A_PUSH = re.compile(rf"(?<!_){PUSH_BRANCH}", re.IGNORECASE)

_OTHER_NAMES = ("Agent", "AskUserQuestion", "MultiEdit", "NotebookRead", "Skill", PUSH_BRANCH)
_BY_LOWER_CASE = {name.lower(): name for name in (*TOOLS, *_OTHER_NAMES)} | {"task": "Agent"}


PATH_FIELDS = ("file_path", "notebook_path", "path")
COMMAND_FIELDS = ("program", "arguments", "argument", "package")
"""The fields that test each command of a Bash call's line."""

INPUT_FIELDS = {
    "Read": "file_path offset limit pages allow_large",
    "Write": "file_path content",
    "Edit": "file_path old_string new_string replace_all",
    "NotebookEdit": "notebook_path cell_id new_source cell_type edit_mode",
    "Glob": "pattern path",
    "Grep": "pattern path glob output_mode -A -B -C context -n -i -o type head_limit offset "
    "multiline",
    "Bash": "command timeout description run_in_background dangerouslyDisableSandbox",
    "WebFetch": "url prompt offset",
    "WebSearch": "query allowed_domains blocked_domains",
    "TodoWrite": "todos",
    "Agent": "description prompt subagent_type model effort run_in_background isolation",
    "Skill": "skill args",
    PUSH_BRANCH: "branch url files",
}
ALIASES = {
    "Write": {"text": "content"},
    "Edit": {"text": "new_string"},
    "NotebookEdit": {"text": "new_source", "file_path": "notebook_path"},
}
"""The names under which one condition covers all the tools that write files."""


def in_its_case(name: str) -> str:
    return next((known for known in _BY_LOWER_CASE.values() if known.lower() == name.lower()), name)


def spelt_right(names: list[str]) -> list[str]:
    """The names in the CLI's spelling. Raises for a typo, which would silently never match."""
    spelt: list[str] = []
    for name in (part for entry in names for part in entry.split("|") if part):
        if name.lower() not in _BY_LOWER_CASE and not re.search(r"^mcp__|[*?\[]", name):
            for near in difflib.get_close_matches(name.lower(), _BY_LOWER_CASE, 1, 0.75):
                raise ValueError(f"There is no tool {name}. Did you mean {_BY_LOWER_CASE[near]}?")
        if not re.fullmatch(r"[\w*?\[\]!.-]+", name):
            raise ValueError(
                f"{name} is not a tool's name. Write names such as Bash or mcp__db__*."
            )
        spelt.append(_BY_LOWER_CASE.get(name.lower(), name))
    return list(dict.fromkeys(spelt))


def tool_flaw(name: str) -> str | None:
    """An error message if `name` looks like a program's rather than a tool's."""
    if name.startswith("mcp__") or not re.fullmatch(r"[a-z0-9_.-]+", name):
        return None
    return (
        f"There is no tool {name}. A command is a call to Bash, and an MCP tool is named "
        "mcp__SERVER__TOOL."
    )


ToolNames = Annotated[Words, AfterValidator(spelt_right)]


def as_the_cli_names(tool: str) -> str:
    """A server's tool `notes.list` is called, and judged, as `notes_list`."""
    return re.sub("[./]", "_", tool) if tool.startswith("mcp__") else tool


@lru_cache(1024)
def as_glob(name: str) -> str:
    """A pattern as a glob. Claude Code writes `mcp__db` for a server, and `.*` for any text."""
    name = as_the_cli_names(name.replace(".*", "*"))
    server = re.fullmatch(r"(mcp__(?:(?!__)[\w-])+)(?:__)?", name)
    return f"{server[1]}__*" if server else name


def names_a_push(text: str) -> bool:
    return _NAMES_A_PUSH.search(text) is not None


def selects(patterns: Sequence[str], tool: str) -> bool:
    """Whether any pattern matches the tool. An empty list matches every tool of the agent's."""
    if tool == PUSH_BRANCH:
        patterns = list(filter(names_a_push, patterns))
        if not patterns:
            return False
    tool = as_the_cli_names(tool).lower()
    return not patterns or any(fnmatchcase(tool, as_glob(p).lower()) for p in patterns)


def is_of_server(pattern: str, server: str) -> bool:
    """Whether a name or glob is about that MCP server's tools."""
    glob, own = as_glob(pattern).lower(), as_the_cli_names(f"mcp__{server}").lower()
    # An opener's server may have `__` in its name, so the name may end at any of them.
    ends = [found.start() for found in re.finditer("(?=__)", glob)][1:]
    return any(fnmatchcase(own, glob[:end]) for end in ends or [len(glob)])


ASK_A_PERSON = "AskUserQuestion"
PRESENT_PLAN = "mcp__hookboard__present_plan"
"""Hookboard's own tool: the CLI's ExitPlanMode works only in the CLI's own plan mode."""
AWAIT_COMMAND = "mcp__hookboard__await_command"
STOP_COMMAND = "TaskStop"
WITH_BASH = (AWAIT_COMMAND, STOP_COMMAND)
"""The tools that come with Bash. They act only on commands that the chain has allowed."""
NETWORK_ACCESS = "SandboxNetworkAccess"
"""Not a tool, but what the CLI calls a sandboxed command's request to an unlisted host."""


def fields_of(tool: str) -> list[str]:
    of_commands = COMMAND_FIELDS if tool == "Bash" else ()
    return [*ALIASES.get(tool, ()), *of_commands, *INPUT_FIELDS[tool].split()]
