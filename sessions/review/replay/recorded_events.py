"""An attempt's results, prompts and stops, from which replay rebuilds the states of hooks."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hooks_registry.calls import Mode
from sessions.models import Attempt, State
from sessions.record.events import FollowedUp, HookInput, StateChanged, ToolResult, UserMessage
from sessions.review.replay.recorded_calls import RecordedCall

BATCH = 100
_REBUILT_FROM = {
    "PostToolUse": ToolResult.type,
    "PostToolUseFailure": ToolResult.type,
    "UserPromptSubmit": UserMessage.type,
    "Stop": StateChanged.type,
}


@dataclass(slots=True)
class RecordedEvent:
    """A hook event other than PreToolUse."""

    seq: int
    at: datetime
    wire: dict[str, Any]
    rebuilt: bool = True
    """True if it was pieced together from the transcript, since no hook with state got it."""
    mode: Mode | None = None
    disk: dict[str, Any] | None = None

    def completed(self, call: RecordedCall | None, cwd: str) -> dict[str, Any]:
        """The hook's input. The transcript's entry for a result does not repeat its `call`."""
        known: dict[str, Any] = {"session_id": "", "transcript_path": "", "cwd": cwd}
        if call is not None:
            known |= {"cwd": call.cwd, "tool_name": call.tool_name, "tool_input": call.tool_input}
        if call is not None and call.agent_id:
            known |= {"agent_id": call.agent_id, "agent_type": call.agent_type}
        return known | self.wire


def events_of(
    attempt: Attempt, *, recorded: Collection[str], wanted: Collection[str]
) -> Iterator[RecordedEvent]:
    """In order. `recorded` names the events that hooks with state got; other `wanted` ones are
    rebuilt.
    """
    missing = {name for name in wanted if name not in recorded and name in _REBUILT_FROM}
    if not recorded and not missing:
        return
    events, after = attempt.run.events.order_by("seq"), 0
    if attempt.number > 1:
        start = events.filter(type=FollowedUp.type, data__attempt=attempt.number).first()
        if start is None:  # Retention has removed the transcript.
            return
        after = start.seq
    types = {FollowedUp.type, HookInput.type, *(_REBUILT_FROM[name] for name in missing)}
    rows = events.filter(type__in=types).values_list("seq", "ts", "type", "data")
    while batch := list(rows.filter(seq__gt=after)[:BATCH]):
        for seq, ts, kind, data in batch:
            if kind == FollowedUp.type:
                return
            if kind == HookInput.type:
                at = datetime.fromisoformat(data["at"])
                wire = data["hook_input"] | {"hook_event_name": data["event"]}
                yield RecordedEvent(seq, at, wire, False, data["mode"], data["disk"])
            elif (wire := _rebuilt(kind, data)).get("hook_event_name") in missing:
                yield RecordedEvent(seq, ts, wire)
        after = batch[-1][0]


def _rebuilt(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    if kind == UserMessage.type:
        return {"hook_event_name": "UserPromptSubmit", "prompt": data["text"]}
    if kind == StateChanged.type:
        finished = data["state"] == State.SUCCEEDED
        return {"hook_event_name": "Stop", "stop_hook_active": False} if finished else {}
    if not data["ran"]:
        return {}
    wire, text = {"tool_use_id": data["tool_use_id"]}, data["result"]
    if data["is_error"]:
        return wire | {"hook_event_name": "PostToolUseFailure", "error": text}
    printed = {"stdout": text, "stderr": "", "interrupted": False}
    response = printed if data["tool_name"] == "Bash" else text
    return wire | {"hook_event_name": "PostToolUse", "tool_response": response}
