"""The one place where SDK messages become events. All that leaves it is redacted."""

import dataclasses
import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk

from hooks_registry.facts.tools import AWAIT_COMMAND
from hooks_registry.record.records import DecisionRecord
from hooks_registry.record.refusals import is_refusal_of_allowed_call
from hooks_registry.record.results import FAILED
from hooks_registry.secrecy.masking import Masker, StreamMasker
from hooks_registry.secrecy.redaction import (
    cut,
    redact,
    redact_result,
    storable_text,
    without_images,
)
from sessions.agent.background import BackgroundCommand
from sessions.record import events

# Progress reports that say nothing which the calls and results do not.
_CHATTER = {
    "background_tasks_changed",
    "command_lifecycle",
    "commands_changed",
    "hook_progress",
    "hook_response",
    "hook_started",
    "informational",
    "notification",
    "permission_denied",
    "session_state_changed",
    "status",
    "task_notification",
    "task_progress",
    "task_summary",
    "task_updated",
    "thinking_tokens",
    "ui_invalidate",
    "vcs_state_changed",
}


class Translator:
    """Turns one session's SDK messages into masked events, and pairs results with their calls."""

    def __init__(self, masker: Masker, outputs: Path) -> None:
        """`outputs` is the folder in which the CLI collects what commands print."""
        self._masker = masker
        self._drafts: dict[str | None, StreamMasker] = {}
        self._tools: dict[str, str] = {}
        self._allowed_at: dict[str, float] = {}
        self._introduced = False
        self._output = InterruptedOutput(outputs)
        self._interrupted: dict[str, str] = {}
        """What each call that was running at an interrupt had printed."""
        self._models: dict[str | None, str] = {}
        """The model that last answered each agent."""

    def decided(self, record: DecisionRecord) -> None:
        if record.tool_use_id is None or record.source == "sandbox":
            return
        if record.verdict == "allow":
            self._allowed_at[record.tool_use_id] = time.monotonic()
        else:
            self._allowed_at.pop(record.tool_use_id, None)

    def interrupting(self) -> None:
        """To be called just before the CLI is interrupted."""
        clock = time.time() - time.monotonic()
        running = self._allowed_at.items()
        commands = {call: clock + at for call, at in running if self._tools.get(call) == "Bash"}
        printed = self._output.read(commands)
        self._interrupted = {call: printed.get(call, "") for call in self._allowed_at}

    def translate(self, message: sdk.Message) -> Iterator[events.EventData]:
        match message:
            case sdk.StreamEvent():
                yield from self._delta(message)
            case sdk.AssistantMessage():
                yield from self._said(message)
            case sdk.UserMessage(content=list(blocks)):
                yield from (self._result(b) for b in blocks if isinstance(b, sdk.ToolResultBlock))
            case sdk.SystemMessage():
                yield from self._system(message)
            case sdk.UserMessage() | sdk.ResultMessage():
                pass
            case _:
                yield self._unknown(type(message).__name__, dataclasses.asdict(message))

    def _kept(self, value: Any) -> Any:
        return cut(redact(value, self._masker))

    def _delta(self, message: sdk.StreamEvent) -> Iterator[events.EventData]:
        parent = message.parent_tool_use_id
        if message.event.get("type") == "content_block_start":
            self._drafts.pop(parent, None)
        piece = message.event.get("delta", {}).get("text")
        if piece and (
            text := self._drafts.setdefault(parent, StreamMasker(self._masker)).feed(piece)
        ):
            yield events.TextDelta(text=storable_text(text), parent_tool_use_id=parent)

    def _said(self, message: sdk.AssistantMessage) -> Iterator[events.EventData]:
        parent = message.parent_tool_use_id
        # The CLI's own messages, such as an error's, come from the model "<synthetic>".
        if not message.model.startswith("<"):
            before = self._models.get(parent, message.model)
            self._models[parent] = message.model
            if before != message.model:
                yield self._fallback(before, message.model)
        for block in message.content:
            match block:
                case sdk.TextBlock(text=text) if message.error:
                    yield events.Notice(level="error", text=self._kept(text))
                case sdk.TextBlock(text=text):
                    yield events.AgentText(text=self._kept(text), parent_tool_use_id=parent)
                case sdk.ThinkingBlock(thinking=text):
                    if text:
                        yield events.Thinking(text=self._kept(text), parent_tool_use_id=parent)
                case sdk.ToolUseBlock():
                    name = "Agent" if block.name == "Task" else self._kept(block.name)
                    self._tools[block.id] = name
                    yield events.ToolCall(
                        tool_use_id=block.id,
                        tool_name=name,
                        tool_input=self._kept(block.input),
                        parent_tool_use_id=parent,
                    )
                case _:
                    yield self._unknown(type(block).__name__, dataclasses.asdict(block))

    def _result(self, block: sdk.ToolResultBlock) -> events.ToolResult:
        text = block.content or ""
        if not isinstance(text, str):
            text = "\n".join(p.get("text") or json.dumps(without_images(p)) for p in text)
        tool = self._tools.pop(block.tool_use_id, "")
        allowed_at = self._allowed_at.pop(block.tool_use_id, None)
        if block.is_error and is_refusal_of_allowed_call(text):
            allowed_at = None  # Its denial is recorded later, with the batch.
        failed = tool in ("Bash", AWAIT_COMMAND) and bool(FAILED.search(text))
        printed = self._interrupted.pop(block.tool_use_id, None)
        interrupted = printed is not None and bool(block.is_error) and allowed_at is not None
        return events.ToolResult(
            tool_use_id=block.tool_use_id,
            tool_name=tool,
            result=redact_result(text, self._masker),
            is_error=bool(block.is_error) or failed,
            ran=allowed_at is not None,
            interrupted=interrupted,
            output=redact_result(printed, self._masker) if interrupted else "",
            duration_ms=allowed_at and round((time.monotonic() - allowed_at) * 1000),
        )

    def _system(self, message: sdk.SystemMessage) -> Iterator[events.EventData]:
        data = message.data
        if message.subtype == "init":
            if not self._introduced:
                self._introduced = True
                yield events.SessionStarted(
                    model=data.get("model", ""),
                    tools=["Agent" if tool == "Task" else tool for tool in data.get("tools", [])],
                    cli_version=data.get("claude_code_version", ""),
                )
        elif message.subtype == "api_retry":
            status, error = data.get("error_status"), str(data.get("error")).replace("_", " ")
            yield events.Retry(
                attempt=data.get("attempt", 0),
                max_attempts=data.get("max_retries", 0),
                delay_ms=round(data.get("retry_delay_ms", 0)),
                cause=self._kept(f"HTTP {status}, {error}" if status else "no answer from the API"),
            )
        elif message.subtype == "compact_boundary":
            yield events.Notice(text="The conversation was summarised to fit the model's context.")
        elif message.subtype == "task_started":
            self._output.tasks[data.get("tool_use_id", "")] = data.get("task_id", "")
        elif data.get("original_model") and data.get("fallback_model"):
            self._models.clear()  # So that the next answer does not tell it again.
            yield self._fallback(
                data["original_model"], data["fallback_model"], data.get("content")
            )
        elif message.subtype not in _CHATTER:
            yield self._unknown(message.subtype, data)

    def _fallback(self, before: str, now: str, why: str | None = None) -> events.Notice:
        text = f"The model changed from {before} to {now}. {why or ''}".strip()
        return events.Notice(level="warning", text=self._kept(text))

    def _unknown(self, kind: str, content: Any) -> events.Unknown:
        return events.Unknown(kind=kind, content=redact_result(content, self._masker))


class InterruptedOutput:
    """Reads what commands had printed at an interrupt, before the CLI deletes their files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.tasks: dict[str, str] = {}
        """The CLI's name for each call's output file, which it tells only after some seconds."""

    def read(self, running: dict[str, float]) -> dict[str, str]:
        """`running` has the time at which each Bash call was allowed. Both go by `tool_use_id`."""
        files = {path.stem: path for path in self._folder.glob("*/*/tasks/*.output")}
        found = {call: files.get(self.tasks[call]) for call in running if call in self.tasks}
        if len(unnamed := running.keys() - found.keys()) == 1:
            [call] = unnamed
            others = (files[task] for task in files.keys() - self.tasks.values())
            with suppress(OSError, ValueError):
                [found[call]] = [p for p in others if p.lstat().st_mtime >= running[call] - 0.05]
        return {call: _end_of(path) for call, path in found.items() if path}


def _end_of(path: Path) -> str:
    text = BackgroundCommand("", path, started=0).output().text
    return re.sub(r"\A\[earlier output is in .*", "[cut: only the end is kept]", text)
