"""`transcript.jsonl`: a line per call and per result, secrets masked."""

import json
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hooks_registry.decisions import ChainDecision, EventStep
from hooks_registry.record.records import DecisionRecord, EventRecord, HookNote, Record
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import redact, redact_result

Recorder = Callable[[Record], Awaitable[None]]
"""Stores a record somewhere durable, or raises."""

RESULT_EVENTS = ("PostToolUse", "PostToolUseFailure")


def line(ts: datetime, event: str, **fields: Any) -> str:
    return json.dumps({"ts": ts.isoformat(), "event": event, **fields}) + "\n"


def call_line(ts: datetime, decision: Mapping[str, Any]) -> str:
    fields = dict(decision)
    tool, tool_input = fields.pop("tool_name"), fields.pop("tool_input")
    return line(ts, "pre_tool_use", tool=tool, input=tool_input, **fields)


def audit_line(ts: datetime, note: HookNote) -> str:
    fields = [
        ts.isoformat(timespec="milliseconds"),
        note.tool_name,
        "failed" if note.event == "PostToolUseFailure" else "ok",
        note.agent_type or "main",
        note.tool_use_id,
        note.hook,
    ]
    return "\t".join(" ".join((field or "-").split()) for field in fields) + "\n"


class Transcript:
    """Masks decisions and notes, writes them to files, and passes them to `recorder`."""

    def __init__(
        self, path: Path, masker: Masker, recorder: Recorder | None = None, *, files: bool = True
    ) -> None:
        self.path = path
        self.masker = masker
        self._recorder = recorder
        self._keeps_files = files
        path.parent.mkdir(parents=True, exist_ok=True)
        self.decisions: dict[str | None, ChainDecision] = {}
        """The latest decision on each call, until `RefusalDetector` has seen its result."""

    def begin(self) -> None:
        """Creates the file, so that a session with no calls has one too."""
        _append(self.path, "")

    def call(self, wire: Mapping[str, Any]) -> None:
        """Logs a call without a decision, for `create_transcript_logger`."""
        fields = {**self._about(wire), "input": redact(wire.get("tool_input"), self.masker)}
        _append(self.path, line(datetime.now(UTC), "pre_tool_use", **fields))

    async def decision(self, decision: ChainDecision) -> None:
        if decision.source != "sandbox":
            self.decisions[decision.call.tool_use_id] = decision
        record = DecisionRecord.of(decision, self.masker)
        self._write_call(record)
        try:
            if self._recorder is not None:
                await self._recorder(record)
        except Exception:
            if record.verdict == "allow":
                self.decisions[record.tool_use_id] = replace(decision, verdict="deny")
                why = "The decision could not be stored, so the call was not run."
                self._write_call(record.as_unstored(why, record.source))
            raise

    def _write_call(self, record: DecisionRecord) -> None:
        if self._keeps_files:
            fields = record.model_dump(exclude={"disk", "asked", "at"})
            _append(self.path, call_line(datetime.now(UTC), fields))

    def result(self, wire: Mapping[str, Any]) -> None:
        if not self._keeps_files:
            return
        failed = wire.get("hook_event_name") == "PostToolUseFailure"
        result = wire.get("error" if failed else "tool_response")
        failed |= isinstance(result, dict) and result.get("interrupted") is True
        result = redact_result(result, self.masker)
        fields = {**self._about(wire), "result": result, "is_error": failed}
        _append(self.path, line(datetime.now(UTC), "post_tool_use", **fields))

    async def event(self, steps: Sequence[EventStep]) -> None:
        """Records what hooks with state did on an event other than PreToolUse."""
        record = EventRecord.of(steps, self.masker)
        if self._keeps_files and record.steps:
            fields = record.model_dump(include={"tool_use_id", "steps"})
            _append(
                self.path, line(datetime.now(UTC), "hook_log", hook_event=record.event, **fields)
            )
        if self._recorder is not None:
            await self._recorder(record)

    async def note(self, note: HookNote) -> None:
        note = note.model_copy(update={"text": redact(note.text, self.masker)})
        if self._keeps_files:
            self._write_note(note)
        if self._recorder is not None:
            await self._recorder(note)

    def _write_note(self, note: HookNote) -> None:
        if note.what == "audit":
            _append(self.path.with_name("audit.log"), audit_line(datetime.now(UTC), note))
        else:
            fields = note.model_dump(exclude={"event"}) | {"hook_event": note.event}
            _append(self.path, line(datetime.now(UTC), "hook_note", **fields))

    def _about(self, wire: Mapping[str, Any]) -> dict[str, Any]:
        about = {key: wire.get(key) for key in ("tool_use_id", "agent_id", "agent_type")}
        return {"tool": redact(wire.get("tool_name"), self.masker), **about}


def _append(path: Path, text: str) -> None:
    with open(path, "a", encoding="utf-8", opener=lambda p, f: os.open(p, f, 0o600)) as file:
        file.write(text)
