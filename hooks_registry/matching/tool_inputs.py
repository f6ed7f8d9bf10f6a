"""The input fields that a rule can test in a call to each of the CLI's tools."""

from typing import Any

from hooks_registry.calls import Call

PATH_FIELDS = ("file_path", "notebook_path", "path")
COMMAND_FIELDS = ("program", "arguments", "argument")
"""In a Bash call, these are of each command that its line would run."""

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
}
ALIASES = {
    "Write": {"text": "content"},
    "Edit": {"text": "new_string"},
    "NotebookEdit": {"text": "new_source", "file_path": "notebook_path"},
}
"""The names under which one condition covers all the tools that write files."""


def fields_of(tool: str) -> list[str]:
    of_commands = COMMAND_FIELDS if tool == "Bash" else ()
    return [*ALIASES.get(tool, ()), *of_commands, *INPUT_FIELDS[tool].split()]


def field_value(call: Call, field: str) -> Any:
    """None where the call has no such field."""
    value: Any = call.tool_input
    for key in ALIASES.get(call.tool_name, {}).get(field, field).split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
