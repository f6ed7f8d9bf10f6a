"""The calls that were judged and have no result yet, and what the person's prompt did with them."""

import json
from dataclasses import dataclass
from typing import Any

from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.guard import Guard
from hooks_registry.record.records import DecisionRecord, Record
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import redact_result
from sessions.agent.remote import wire
from sessions.agent.remote.recording import ServerRecording
from sessions.agent.terminal.cli_log import CliLog
from sessions.agent.terminal_guard import TerminalGuard

_REJECTED = "The user doesn't want to proceed"


@dataclass
class _Open:
    tool_name: str
    question: ChainDecision | None = None
    """What was left to the person's prompt, until their answer is known."""
    ran: bool = False
    failed: bool = False
    interrupted: bool = False
    duration_ms: int | None = None


class OpenCalls:
    """Records each call's result, and the answer to a question at the person's own prompt.

    No event reports that answer. It was a yes if the call runs, and else the result tells.
    """

    def __init__(self, recording: ServerRecording, masker: Masker, person: str) -> None:
        self._recording, self._masker, self._person = recording, masker, person
        self._open: dict[str | None, _Open] = {}
        self._closed: set[str | None] = set()
        self._answered: set[str | None] = set()

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    async def record(self, record: Record) -> None:
        """The transcript's recorder."""
        if isinstance(record, DecisionRecord):
            if record.tool_use_id not in self._closed:
                self._open.setdefault(record.tool_use_id, _Open(record.tool_name))
            if record.tool_use_id in self._answered:
                # Its question is stored, and nothing can hold the call back now.
                self._recording.queue(wire.item_of(record))
                return
        await self._recording.record(record)

    def left_to_the_prompt(self, question: ChainDecision) -> None:
        self._open[question.call.tool_use_id].question = question

    async def ran(self, guard: Guard, result: dict[str, Any]) -> None:
        """For PostToolUse and PostToolUseFailure, before the dispatcher sees them."""
        call = self._open.setdefault(result["tool_use_id"], _Open(result["tool_name"]))
        call.ran, call.failed = True, "error" in result
        call.interrupted = bool(result.get("is_interrupt"))
        call.duration_ms = result.get("duration_ms")
        await self._answer(guard, result["tool_use_id"], Reply("approve", by=self._person))

    async def never_ran(self, guard: Guard, tool_use_id: str, told: object) -> None:
        """Closes the question of a call that has a result and did not run, if there is one."""
        if _REJECTED in (text := _text(told)):
            reply = Reply("reject", text.partition("the user said:")[2].strip(), self._person)
        else:
            reply = Reply("unanswerable", "Claude Code could ask nobody.")
        await self._answer(guard, tool_use_id, reply)

    async def read(self, guard: Guard, log: CliLog) -> None:
        """Only the CLI's log has the result of a call that the person rejected or interrupted."""
        for result, entry in list(log.new_results()):
            tool_use_id, told = str(result["tool_use_id"]), result.get("content")
            if (call := self._open.get(tool_use_id)) is None:
                continue
            if entry.get("toolDenialKind") and not entry.get("toolDenialBeforeRun"):
                call.ran = call.failed = call.interrupted = True
                await self._answer(guard, tool_use_id, Reply("approve", by=self._person))
            await self.never_ran(guard, tool_use_id, told)
            self.finish(tool_use_id, told)

    def finish(self, tool_use_id: str, told: object) -> None:
        if (call := self._open.pop(tool_use_id, None)) is None:
            return
        self._closed.add(tool_use_id)
        self._recording.queue(
            wire.Finished(
                tool_use_id=tool_use_id,
                tool_name=call.tool_name,
                result=_text(redact_result(told, self._masker)),
                is_error=call.failed or not call.ran,
                ran=call.ran,
                interrupted=call.interrupted,
                duration_ms=call.duration_ms,
            )
        )

    async def _answer(self, guard: Guard, tool_use_id: str, reply: Reply) -> None:
        if (call := self._open.get(tool_use_id)) and (question := call.question):
            assert isinstance(guard, TerminalGuard)  # No other leaves a question to a prompt.
            call.question = None
            self._answered.add(tool_use_id)
            await guard.conclude_prompt(question, reply)


def _text(told: object) -> str:
    """A result is text, or a list of content blocks."""
    if isinstance(told, list):
        return "\n".join(map(_text, told))
    if isinstance(told, dict):
        return str(told["text"]) if "text" in told else json.dumps(told, ensure_ascii=False)
    return "" if told is None else str(told)
