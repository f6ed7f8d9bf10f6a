"""One conversation of a person's Claude Code: its guard, and its run on the server."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hooks_registry.calls import Reaction
from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.errors import HookboardError
from hooks_registry.protocol.dispatch import Dispatcher
from hooks_registry.record.transcript import RESULT_EVENTS, Transcript
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import cut, redact
from sessions.agent.guard_builder import build_guard
from sessions.agent.remote import wire
from sessions.agent.remote.client import RemoteSession
from sessions.agent.remote.recording import ServerRecording
from sessions.agent.terminal.cli_log import CliLog
from sessions.agent.terminal.listener import Json
from sessions.agent.terminal.local_chain import LocalChain, Place
from sessions.agent.terminal.open_calls import OpenCalls
from sessions.agent.terminal_guard import TerminalGuard

_LOG_SECONDS = 1


class Conversation:
    """Passes the CLI's hook events to a `Dispatcher`, and records what they tell."""

    def __init__(
        self,
        first: Json,
        remote: RemoteSession,
        chain: LocalChain,
        place: Place,
        *,
        token: str,
        tell: Callable[[str], None],
    ) -> None:
        """`first` is the event with which the conversation became known."""
        opened, self._spec, self._masker = remote.opened, chain.spec, chain.masker
        self.chain = chain
        self.recording = ServerRecording(remote, self._masker, tell)
        self._calls = OpenCalls(self.recording, self._masker, opened.person)
        self._log = CliLog(first["transcript_path"])
        self._own_token = Masker({"HOOKBOARD_TOKEN": token})
        self._context = ""
        self._in_a_turn = False
        self._answering = 0
        self._failure = ""
        """Why the latest turn failed."""
        transcript = Transcript(
            place.scratch / "transcript.jsonl", self._masker, self._calls.record, files=False
        )
        guard = build_guard(
            chain.spec,
            chain.scope,
            chain.links,
            terminal=True,
            # Claude Code has a plan mode of its own, and here a person can always be asked.
            mode="interactive" if chain.spec.mode == "interactive" else "guided",
            ask=self._ask_in_the_dashboard,
            record=transcript.decision,
            history=opened.history,
            states=opened.states,
            author=opened.person,
            record_event=transcript.event,
        )
        assert isinstance(guard, TerminalGuard)
        self._guard, guard.self_approval = guard, chain.spec.self_approval
        self._dispatcher = Dispatcher(
            self._guard,
            transcript,
            cwd=str(place.folder),
            home=os.path.expanduser("~"),
            finish_result=self._without_token,
            resumed=opened.resumed,
            approves=False,
        )
        self._callbacks = self._dispatcher.callbacks()
        self.recording.queue(wire.Built(snapshot=chain.snapshot()))
        self.recording.queue(wire.Started(conversation=first["session_id"]))
        self._tasks = [
            asyncio.create_task(work) for work in (self.recording.keep_sending(), self._follow())
        ]

    async def answer(self, event: Json) -> Json:
        self._answering += 1
        try:
            return await self._answer(event)
        finally:
            self._answering -= 1

    async def can_be_replaced(self) -> bool:
        """Whether all is on record, and no call or hook is under way."""
        await self._read_log()
        sent = await self.recording.send()
        is_busy = self._answering or self._calls.any_open
        return sent and not is_busy and not self.recording.cancelled_by

    def stop_following(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _answer(self, event: Json) -> Json:
        name = event["hook_event_name"]
        if name == "SubagentStop" and not event.get("agent_type"):
            return {}  # The CLI's own helper, such as the one that compacts.
        if name == "PostCompact":
            return await self._after_compaction(event)
        if name == "UserPromptSubmit" and self.recording.cancelled_by:
            return {"decision": "block", "reason": self._cancelled}
        await self._before(name, event)
        callback = self._callbacks.get(name)
        output: Json = await callback(event, event.get("tool_use_id"), None) if callback else {}
        if name == "PostToolBatch":
            for done in event["tool_calls"]:
                self._calls.finish(done["tool_use_id"], done.get("tool_response"))
        if name == "PreToolUse":
            await self._after_decision(event, output)
        if self._context and name in ("UserPromptSubmit", "PreToolUse"):
            specific = output.setdefault("hookSpecificOutput", {"hookEventName": name})
            told = f"{self._context}\n{specific.get('additionalContext', '')}".strip()
            specific["additionalContext"], self._context = told, ""
        if output.pop("continue_", None) is False:
            stopped = self._guard.stopped_by
            why = self._dispatcher.stop_reason or (stopped.reason if stopped else "")
            output = {"stopReason": why, **output, "continue": False}
        return output

    async def leave(self) -> None:
        """Ends it for /clear or /resume. The CLI writes the cost only after its last hook."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOG_SECONDS):
                while not self._log.spent():
                    await asyncio.sleep(0.05)
                    await self._read_log()
        await self.end()

    async def end(self, status: int = 0) -> None:
        """`status` is that of the CLI. Raises if the server lacks part of the record."""
        await self._read_log()
        if spent := self._log.spent():
            self.recording.queue(spent)
        await self._dispatcher.end_session()
        self.stop_following()
        stopped = self._guard.stopped_by
        if why := self._dispatcher.failure or self._failure:
            closing = wire.Closing(state="failed", reason=why)
        elif why := self._dispatcher.stop_reason or (stopped.reason if stopped else ""):
            closing = wire.Closing(state="stopped", reason=why)
        elif 0 < status <= 128:
            closing = wire.Closing(state="failed", reason=f"Claude Code exited with {status}.")
        elif self._in_a_turn:
            how = f"Claude Code got signal {status - 128}" if status else "The person left"
            closing = wire.Closing(state="stopped", reason=f"{how} before the agent had finished.")
        else:
            closing = wire.Closing(state="succeeded")
        closing.reason = self._text(closing.reason)
        try:
            await asyncio.to_thread(self.recording.remote.end, closing)
        except HookboardError as error:
            raise HookboardError(f"The end of this session is not on record. {error}") from error

    def notice(self, text: str) -> None:
        self.recording.queue(wire.Noticed(level="warning", text=self._text(text)))

    async def _before(self, name: str, event: Json) -> None:
        if name in ("UserPromptSubmit", "PreToolUse", "Stop"):
            self._in_a_turn = name != "Stop"
        if name == "UserPromptSubmit":
            await self._read_log()
            self._failure, self._dispatcher.failure = "", None
            if not event["prompt"].startswith("<task-notification>"):
                self.recording.queue(wire.Prompted(text=self._text(event["prompt"])))
        elif name in RESULT_EVENTS:
            await self._calls.ran(self._guard, event)
        elif name == "PostToolBatch":
            for done in event["tool_calls"]:
                told = done.get("tool_response")
                await self._calls.never_ran(self._guard, done["tool_use_id"], told)
        elif name == "Stop" and (said := event.get("last_assistant_message")):
            self.recording.queue(wire.Said(text=self._text(said)))
        elif name == "StopFailure":
            self._failure = str(event.get("last_assistant_message") or event.get("error"))
            self.recording.queue(wire.Noticed(level="error", text=self._text(self._failure)))

    async def _after_decision(self, event: Json, output: Json) -> None:
        specific = output.get("hookSpecificOutput", {})
        verdict = specific.get("permissionDecision")
        decision = self._dispatcher.transcript.decisions[event["tool_use_id"]]
        if verdict == "ask":
            self._calls.left_to_the_prompt(decision)
        if unstored := self.recording.refusals.pop(event["tool_use_id"], None):
            specific["permissionDecisionReason"] = output["systemMessage"] = unstored
        if verdict == "deny" and self.recording.cancelled_by:
            output |= {"continue": False, "stopReason": self._cancelled}

    @property
    def _cancelled(self) -> str:
        by = self.recording.cancelled_by
        return f"{by} cancelled this run in the dashboard. /clear starts a new one."

    async def _ask_in_the_dashboard(self, question: ChainDecision) -> Reply:
        if self._spec.mode == "autonomous":
            return Reply("unanswerable", "An autonomous spec waits for nobody in the dashboard.")
        return await self.recording.ask(question)

    async def _after_compaction(self, event: Json) -> Json:
        """SessionStart never reaches an `http` hook, so its context goes with the next event."""
        if callback := self._callbacks.get("SessionStart"):
            start = {**event, "hook_event_name": "SessionStart", "source": "compact"}
            start.pop("trigger", None)
            specific = (await callback(start, None, None)).get("hookSpecificOutput", {})
            self._context = specific.get("additionalContext", "")
        return {}

    async def _without_token(self, result: Any) -> Reaction:
        """No gate sees what a script reads, but the model still does not get the token."""
        masked = self._own_token.value(result.get("tool_response"))
        return Reaction(new_output=None if masked == result.get("tool_response") else masked)

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(_LOG_SECONDS)
            await self._read_log()

    async def _read_log(self) -> None:
        await self._calls.read(self._guard, self._log)

    def _text(self, text: str) -> str:
        return str(cut(redact(text, self._masker)))
