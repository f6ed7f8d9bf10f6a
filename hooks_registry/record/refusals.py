"""Detects the calls that the CLI or the sandbox refused by itself, and records the denials."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hooks_registry.calls import Call
from hooks_registry.chain import judge
from hooks_registry.decisions import ChainDecision
from hooks_registry.guard import Guard
from hooks_registry.record.transcript import Transcript

_BEFORE_HOOKS = re.compile("No such tool available|InputValidationError|your permission settings")
_AFTER_HOOKS = re.compile(
    r"Permission to \w+ .* has been denied|[^\n]{0,200}updatedInput that failed", re.DOTALL
)


def is_refusal_of_allowed_call(error: str) -> bool:
    """Whether a failed call's error says that the CLI refused it, though the hooks allowed it."""
    return bool(_AFTER_HOOKS.match(error))


class RefusalDetector:
    """Finds refusals in the results of each PostToolBatch event, and records them as denials."""

    def __init__(self, guard: Guard, transcript: Transcript) -> None:
        self._guard = guard
        self._transcript = transcript
        self._succeeded: set[str | None] = set()

    def note_result(self, wire: Mapping[str, Any]) -> None:
        """A batch does not say which calls failed, and a call's output may look like a refusal."""
        if wire["hook_event_name"] == "PostToolUse":
            self._succeeded.add(wire.get("tool_use_id"))

    async def review(self, call: Call, told: object) -> None:
        """Records a denial if what the model was told of `call` reports a refusal."""
        latest = self._transcript.decisions.get(call.tool_use_id)
        verdict = latest.verdict if latest else None
        failed = call.tool_use_id not in self._succeeded
        self._succeeded.discard(call.tool_use_id)
        if isinstance(told, str):
            call = replace(call, mode=self._guard.mode)
            denial = await _by_cli(self._guard, call, told, verdict) if failed else None
            if denial := denial or _by_sandbox(call, told):
                await self._transcript.decision(denial)
                self._guard.remember(denial.outcome())
        self._transcript.decisions.pop(call.tool_use_id, None)


async def _by_cli(
    guard: Guard, call: Call, error: str, verdict: str | None
) -> ChainDecision | None:
    if verdict is None and error.startswith("<tool_use_error>"):
        # The CLI enforces closed files and the tool lists too; name the hook whose rule it was.
        links = [link for link in guard.links if link.builtin or link.explains_refusals]
        judged = await judge(links, call)
        if judged.verdict == "deny" and "InputValidationError" not in error:
            return replace(judged, source="cli")
        if not _BEFORE_HOOKS.search(error):
            return None
    elif verdict != "allow" or not is_refusal_of_allowed_call(error):
        return None
    reason = f"The agent CLI refused this call. {re.sub('</?tool_use_error>', '', error)}"
    return ChainDecision(call, call.tool_input, "deny", reason, source="cli")


def _by_sandbox(call: Call, output: str) -> ChainDecision | None:
    _, found, report = output.rpartition("<sandbox_violations>")
    lines = report.partition("</sandbox_violations>")[0].split("\n") if found else []
    # What the sandbox asked about is on record already.
    refused = [line for line in dict.fromkeys(lines) if line and "(user denied)" not in line]
    if call.tool_name != "Bash" or not refused:
        return None
    reason = f"The sandbox refused part of this command: {'; '.join(refused[:20])}"
    return ChainDecision(call, call.tool_input, "deny", reason, source="sandbox")
