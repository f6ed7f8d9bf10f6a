"""Compares the input that ran with the one that was judged. Another hook may have changed it."""

import json
import os
from collections.abc import Mapping
from typing import Any

from hooks_registry.calls import changed_fields
from hooks_registry.decisions import ChainDecision
from hooks_registry.facts.tools import ASK_A_PERSON, INPUT_FIELDS

_PATHS = ("file_path", "notebook_path")


def unjudged(decision: ChainDecision | None, result: Mapping[str, Any]) -> str | None:
    """What is wrong, if the call that `result` reports is not the one that `decision` allowed."""
    tool, ran = result.get("tool_name"), dict(result.get("tool_input") or {})
    if decision is None or decision.verdict != "allow":
        # The CLI also reports as a failure a call that it never started.
        error = str(result.get("error", ""))
        did_run = result["hook_event_name"] == "PostToolUse" or error.startswith("Exit code")
        return f"{tool} ran although the hooks had not allowed it." if did_run else None
    judged = decision.call.tool_input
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
        "the chain changed it, such as a hook in this machine's managed Claude Code settings."
    )


def _is_only_tidied(name: str, decision: ChainDecision, ran: object) -> bool:
    """The CLI gives a hook's rewrite what it gave the model's input: defaults, types and paths."""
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
