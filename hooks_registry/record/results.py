"""Checks a call's result against the input that was judged, and trims its copies of files."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from hooks_registry.builtins.file_scope import WRITING_TOOLS
from hooks_registry.calls import changed_fields
from hooks_registry.decisions import ChainDecision
from hooks_registry.facts.tools import ASK_A_PERSON, INPUT_FIELDS
from hooks_registry.secrecy.redaction import texts_in

FAILED = re.compile(r"^\[the command failed with exit code (\d+)\]$", re.MULTILINE)
"""Ends the output of a failed command that must seem to succeed, so that it can be masked."""
MAX_COPY_LENGTH = 1_000_000
_COPIES = ("originalFile", "structuredPatch", "original_file", "updated_file")
_PATHS = ("file_path", "notebook_path")


def hidden_failure(result: Mapping[str, Any]) -> dict[str, Any] | None:
    """The PostToolUseFailure of a failed command that was made to succeed."""
    response = result.get("tool_response")
    output = str(response.get("stdout")).strip() if isinstance(response, dict) else ""
    said, _, last = output.rpartition("\n")
    if result.get("tool_name") != "Bash" or not (failed := FAILED.fullmatch(last)):
        return None
    return {key: value for key, value in result.items() if key != "tool_response"} | {
        "hook_event_name": "PostToolUseFailure",
        "error": f"Exit code {failed[1]}\n{said}".strip(),
        "is_interrupt": False,
    }


def unjudged(decision: ChainDecision | None, result: Mapping[str, Any]) -> str | None:
    """What is wrong, if the call that `result` reports is not the one that `decision` allowed."""
    tool, ran = result.get("tool_name"), dict(result.get("tool_input") or {})
    if decision is None or decision.verdict != "allow":
        # The CLI also reports as a failure a call that it never started.
        error = str(result.get("error", ""))
        did_run = result["hook_event_name"] == "PostToolUse" or error.startswith("Exit code")
        return f"{tool} ran although the hooks had not allowed it." if did_run else None
    judged = decision.call.tool_input
    if tool == "ExitPlanMode":
        return None  # It runs nothing, and the CLI takes the plan out once a person has read it.
    if tool == ASK_A_PERSON:
        ran = {name: value for name, value in ran.items() if name in judged}
    changed = [
        name
        for name in changed_fields(judged, ran)
        if not (decision.rewritten and _is_only_tidied(name, decision, ran.get(name)))
    ]
    if not changed:
        return None
    shown = json.dumps({name: ran.get(name) for name in changed}, ensure_ascii=False)
    return (
        f"{tool} ran with another input than the hooks had judged: {shown}. Something outside "
        "the chain changed it, such as a hook in this machine's Claude Code settings."
    )


def _is_only_tidied(name: str, decision: ChainDecision, ran: object) -> bool:
    """Whether the CLI only normalized a rewritten field: its default, its type or its path."""
    call = decision.call
    judged = call.tool_input.get(name)
    if judged is None:
        return not ran
    if ran is None:
        return not judged or name not in INPUT_FIELDS.get(call.tool_name, name).split()
    if name in _PATHS and isinstance(judged, str):
        path = call.home + judged[1:] if judged.partition("/")[0] == "~" else judged.strip()
        return "/" + os.path.normpath(os.path.join(call.cwd, path)).lstrip("/") == ran
    # The CLI drops unknown keys from the items of a task list, which runs nothing.
    is_a_task_list = call.tool_name == "TodoWrite"
    return is_a_task_list or (not isinstance(ran, str) and judged in (ran, json.dumps(ran)))


def without_large_copies(wire: Mapping[str, Any]) -> Mapping[str, Any]:
    """Empties the large copies of a file that the CLI adds to the result of a write.

    Each field keeps its type, since the CLI refuses a replaced result of another shape.
    """
    result = wire.get("tool_response")
    if wire.get("tool_name") not in WRITING_TOOLS or not isinstance(result, dict):
        return wire
    emptied = {
        key: f"[left out: {length:,} characters]" if isinstance(result[key], str) else []
        for key in _COPIES
        if (length := sum(map(len, texts_in(result.get(key))))) > MAX_COPY_LENGTH
    }
    return {**wire, "tool_response": result | emptied} if emptied else wire
