"""A call's input, shaped for its tool. Every field shows, whether the shape expects it or not."""

import json
from dataclasses import dataclass, field
from typing import Any

from dashboard.ui.rendering.diffs import Line, diff, diff_lines
from hooks_registry.calls import changed_fields
from hooks_registry.facts.tools import (
    ASK_A_PERSON,
    NETWORK_ACCESS,
    PRESENT_PLAN,
    PUSH_BRANCH,
    WITH_BASH,
)

SHOWN_CHARACTERS = 100_000
SHOWN_LINES = 2000
_SUBJECT_LENGTH = 200

_SUBJECTS = {
    "Bash": "command",
    "Read": "file_path",
    "Write": "file_path",
    "Edit": "file_path",
    "NotebookEdit": "notebook_path",
    "Glob": "pattern",
    "Grep": "pattern",
    "WebFetch": "url",
    "WebSearch": "query",
    "Agent": "description",
    NETWORK_ACCESS: "host",
    PRESENT_PLAN: "plan",
    PUSH_BRANCH: "branch",
    **dict.fromkeys(WITH_BASH, "task_id"),
}
_BLOCKS = {
    "Bash": ("command", "command"),
    "Write": ("content", "file"),
    "NotebookEdit": ("new_source", "file"),
    "Agent": ("prompt", "plain"),
}
_LABELS = {"file_path": "File", "notebook_path": "Notebook", "url": "URL"}


@dataclass
class InputDisplay:
    """A tool call's input as a page shows it: labelled fields, and one block of lines."""

    fields: list[tuple[str, str]] = field(default_factory=list)
    style: str = ""
    """Of `lines`: command, file, diff or plain."""
    lines: list[Line] = field(default_factory=list)
    is_cut: bool = False


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def subject(tool: str, tool_input: dict[str, Any], workspace: str) -> str:
    """The one line that says what a call is about."""
    key = _SUBJECTS.get(tool, "")
    listed = tool_input.get("todos" if tool == "TodoWrite" else "questions")
    if tool == "TodoWrite" and isinstance(listed, list):
        text = f"{len(listed)} task{'' if len(listed) == 1 else 's'}"
    elif tool == ASK_A_PERSON and isinstance(listed, list):
        text = " ".join(as_text(one.get("question")) for one in listed if isinstance(one, dict))
    elif key not in tool_input:
        fields = (
            f"{name}: {as_text(value)[:_SUBJECT_LENGTH]}" for name, value in tool_input.items()
        )
        text = ", ".join(fields)
    elif key.endswith("_path") and workspace:
        text = as_text(tool_input[key]).removeprefix(f"{workspace}/")
    else:
        text = as_text(tool_input[key])
    text = text.strip()[: _SUBJECT_LENGTH + 1].replace("\n", " ↵ ")
    return text if len(text) <= _SUBJECT_LENGTH else f"{text[:_SUBJECT_LENGTH]}…"


def _texts(tool: str, tool_input: dict[str, Any]) -> dict[str, str]:
    texts = {name: as_text(value) for name, value in tool_input.items()}
    if tool == PUSH_BRANCH and isinstance(files := tool_input.get("files"), list):
        texts["files"] = "\n".join(map(as_text, files))
    return texts


def shape(tool: str, tool_input: dict[str, Any], limit: int = SHOWN_CHARACTERS) -> InputDisplay:
    whole = _texts(tool, tool_input)
    texts = {name: text[:limit] for name, text in whole.items()}
    shaped = InputDisplay(is_cut=texts != whole)
    if tool == "Edit" and {"old_string", "new_string"} <= texts.keys():
        shaped.style, shaped.lines = "diff", diff(texts.pop("old_string"), texts.pop("new_string"))
    elif tool in _BLOCKS and texts.get(_BLOCKS[tool][0]):
        name, shaped.style = _BLOCKS[tool]
        shaped.lines = [Line("same", line.text) for line in diff("", texts.pop(name))]
    if len(shaped.lines) > SHOWN_LINES:
        shaped.lines, shaped.is_cut = shaped.lines[:SHOWN_LINES], True
    shaped.fields = [(_label(tool, name), text) for name, text in texts.items()]
    return shaped


def exact(tool: str, tool_input: dict[str, Any]) -> InputDisplay:
    """For an approval: nothing is cut, and carriage returns and a last line end show."""
    texts = _texts(tool, tool_input)
    shaped = InputDisplay()
    if tool == "Edit" and {"old_string", "new_string"} <= texts.keys():
        old, new = texts.pop("old_string"), texts.pop("new_string")
        shaped.style = "diff"
        shaped.lines = diff_lines(old.split("\n") if old else [], new.split("\n") if new else [])
    elif tool in _BLOCKS and texts.get(_BLOCKS[tool][0]):
        name, shaped.style = _BLOCKS[tool]
        shaped.lines = [Line("same", text) for text in texts.pop(name).split("\n")]
    shaped.fields = [(_label(tool, name), text) for name, text in texts.items()]
    return shaped


def _label(tool: str, name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize()) if tool in _SUBJECTS else name


def rewrite(before: dict[str, Any], after: dict[str, Any]) -> InputDisplay:
    """The fields that a hook changed."""
    changed = changed_fields(before, after)
    old, new = (
        "\n".join(f"{name}: {as_text(side[name])}" for name in changed if name in side)
        for side in (before, after)
    )
    lines = diff(old[:SHOWN_CHARACTERS], new[:SHOWN_CHARACTERS])
    is_cut = len(lines) > SHOWN_LINES or max(len(old), len(new)) > SHOWN_CHARACTERS
    return InputDisplay(style="diff", lines=lines[:SHOWN_LINES], is_cut=is_cut)
