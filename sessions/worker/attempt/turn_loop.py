"""An attempt's turns: messages in, the CLI's messages out, and what people ask for meanwhile."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from claude_agent_sdk import ClaudeSDKClient, ClaudeSDKError, ResultMessage, SystemMessage

from sessions.agent.mcp_servers import server_stderr
from sessions.isolation import keep_out_of_git
from sessions.models import State
from sessions.options import BuiltSession
from sessions.private_sdk import LIFECYCLE, receive, request
from sessions.runs.endings import Ending
from sessions.specs.mcp import OWN_SERVER
from sessions.worker.attempt import inbox
from sessions.worker.attempt.asking import Asking
from sessions.worker.attempt.context import POLL_SECONDS, AttemptContext
from sessions.worker.attempt.controls import RunControls
from sessions.worker.attempt.recording import Recording
from sessions.worker.attempt.workspace import place_attachments

_KEY_ADVICE = "Check the API key in Settings, or the credentials in the worker's environment."
_NOTHING_TO_READ = Ending(State.STOPPED, "The message was withdrawn before the agent read it.")


class TurnLoop:
    """Drives the SDK client: `talk` runs the turns, while `watch` polls the run's controls."""

    def __init__(
        self, context: AttemptContext, built: BuiltSession, recording: Recording, asking: Asking
    ) -> None:
        self._context = context
        self._built = built
        self._recording = recording
        self._asking = asking
        self.client = ClaudeSDKClient(built.options)
        self._unanswered: dict[str, dict[str, str]] = {}
        """What was sent and not yet answered: under each id, its messages' texts by `cli_id`."""
        self._idle_ending = _NOTHING_TO_READ
        """How the attempt ends if no further turn begins."""
        self._connected = False
        self._interrupted_by = ""
        self._failed_servers: set[str] = set()
        self._delivering = asyncio.Lock()

    def was_sent(self, prompt: str) -> bool:
        return prompt in map(_joined, self._unanswered.values())

    async def talk(self) -> None:
        """Always drains the CLI's messages: unread, they stall its hooks."""
        await self.client.connect()
        self._connected = True
        await self._deliver()
        if self._end_if_idle():
            return
        async for message in receive(self.client):
            await self._recording.message(message)
            if isinstance(message, SystemMessage) and message.subtype == LIFECYCLE:
                await self._note_reading(message.data)
            if isinstance(message, SystemMessage) and message.subtype == "init":
                await self._report_servers(message.data.get("mcp_servers", []))
            if isinstance(message, ResultMessage) and (ending := await self._after(message)):
                self._context.end(ending)
                # The CLI goes on to a message in its queue, and that turn belongs on record too.
                if not self._unanswered:
                    return
        raise ClaudeSDKError("it left before the turn was over.")

    async def stop(self) -> bool:
        """Ends the turn and empties the CLI's queue. True if a turn has yet to report."""
        self._recording.interrupting()
        reply = await request(self.client, "interrupt", cancel_queued=True)
        for message_id in reply.get("cancelled", []):
            self._unanswered.pop(message_id, None)
        return bool(self._unanswered)

    def _end_if_idle(self) -> bool:
        if not self._unanswered:
            self._context.end(self._idle_ending)
        return not self._unanswered

    async def _note_reading(self, frame: dict[str, Any]) -> None:
        texts = self._unanswered.get(frame.get("command_uuid", ""))
        if texts and frame.get("state") == "started":
            await self._recording.store_queued()
            await self._context.db(inbox.mark_read, self._context.claim, texts)

    async def _after(self, result: ResultMessage) -> Ending | None:
        """The attempt's ending after this turn, or None if another turn follows."""
        answered = list(self._unanswered)
        if answered and _answers_nobody(result):
            return None
        await self._drop_blocked()
        for message_id in result.user_message_uuids or answered:
            self._unanswered.pop(message_id, None)
        by, self._interrupted_by = self._interrupted_by, ""
        if self._recording.unstored:
            return self._recording.unstored[0]
        if by and (result.terminal_reason or "").startswith("aborted"):
            ending = Ending(State.STOPPED, f"Interrupted by {by}.")
        else:
            ending = ending_of(result, self._built)
            if is_final(result, self._built):
                return ending
        self._idle_ending = ending
        await self._deliver()
        if not self._unanswered or self._context.ending:
            return ending
        if ending.reason:
            await self._recording.notice(ending.reason)
        return None

    async def _drop_blocked(self) -> None:
        blocked = self._built.dispatcher.blocked_prompts
        while blocked:
            prompt = blocked.pop().strip()
            sent = {key: _joined(texts) for key, texts in self._unanswered.items()}
            # The CLI may merge what was queued into one prompt.
            merged = [key for key, text in sent.items() if text in prompt]
            for key in [key for key in merged if sent[key] == prompt] or merged:
                await self._context.db(
                    inbox.mark_blocked, self._context.claim, self._unanswered.pop(key)
                )

    async def _deliver(self) -> None:
        context = self._context
        async with self._delivering:
            if context.ending is None and (
                placed := await context.db(place_attachments, context.store)
            ):
                keep_out_of_git(self._built.transcript_path.parent, placed)
            if context.ending is None and (
                texts := await context.db(inbox.take_messages, context.claim)
            ):
                *_, message_id = texts
                self._unanswered[message_id] = texts
                await self.client.query(_user_message(message_id, _joined(texts)))

    async def _recall(self) -> bool:
        """Takes held and withdrawn messages out of the CLI's queue. True if any were in it."""
        context, recalled = self._context, False
        async with self._delivering:
            if not (unwanted := await context.db(inbox.to_recall, context.claim)):
                return False
            for key, texts in list(self._unanswered.items()):
                if not unwanted.isdisjoint(texts):
                    reply = await request(self.client, "cancel_async_message", message_uuid=key)
                    if reply.get("cancelled"):
                        self._unanswered.pop(key, None)
                        recalled = True
            left = {cli_id for texts in self._unanswered.values() for cli_id in texts}
            await context.db(inbox.mark_recalled, context.claim, still_with_cli=left)
        return recalled

    async def _report_servers(self, servers: list[dict[str, Any]]) -> None:
        for server in servers:
            name, status = server["name"], server["status"]
            if status != "connected" and name not in (OWN_SERVER, *self._failed_servers):
                self._failed_servers.add(name)
                text = f"The MCP server {name} did not start ({status}), so its tools are missing."
                await self._recording.notice(f"{text} {await self._why(name)}".strip(), "warning")

    async def _why(self, name: str) -> str:
        if said := server_stderr(self._built.transcript_path.parent, name):
            return self._context.masker.text(said)[-1000:]
        try:
            async with asyncio.timeout(2):
                servers = (await self.client.get_mcp_status())["mcpServers"]
        except TimeoutError:
            return ""
        return next((server.get("error", "") for server in servers if server["name"] == name), "")

    async def watch(self) -> None:
        last = time.monotonic()
        while True:
            await asyncio.sleep(POLL_SECONDS)
            controls = await self._controls()
            if self._connected and controls.interrupted_by:
                await self._interrupt(controls.interrupted_by)
            elif self._connected and controls.messages_changed and not self._interrupted_by:
                recalled = await self._recall()
                await self._deliver()
                if recalled:
                    self._end_if_idle()
            await self._recording.keep_up(self.client)
            now = time.monotonic()
            self._context.spend(0 if self._asking.open_questions else now - last)
            last = now

    async def _interrupt(self, by: str) -> None:
        self._interrupted_by = by
        self._idle_ending = Ending(State.STOPPED, f"Interrupted by {by}.")
        if await self._recall() and self._end_if_idle():
            return
        self._recording.interrupting()
        await self.client.interrupt()
        # Cleared last, as `interrupted_by` keeps people from answering this turn's questions.
        await self._context.db(self._context.claim.update, interrupted_by="")

    async def _controls(self) -> RunControls:
        controls = await self._context.controls()
        self._built.guard.mode = controls.mode
        await self._recording.learn_secrets(controls.secrets_saved)
        return controls

    async def catch_up(self) -> None:
        # A fault ends the run, and nothing is allowed once it has an ending.
        await self._context.guarded(self._controls())


def _answers_nobody(result: ResultMessage) -> bool:
    """The CLI ends an empty turn of its own for a background command, as it does on resuming."""
    own = result.origin is not None and result.origin["kind"] != "human"
    return own and not (result.user_message_uuids or result.is_error)


def _joined(texts: dict[str, str]) -> str:
    return "\n\n".join(texts.values()).strip()


async def _user_message(message_id: str, text: str) -> AsyncIterator[dict[str, Any]]:
    """A prompt with an id, by which a turn's result says which messages it has answered."""
    message = {"role": "user", "content": text}
    yield {"type": "user", "uuid": message_id, "message": message, "parent_tool_use_id": None}


def ending_of(result: ResultMessage, built: BuiltSession) -> Ending:
    """What a turn's result means. The CLI reports `success` for several kinds of failure."""
    limits = built.spec.limits
    if built.dispatcher.failure:
        return Ending(State.FAILED, built.dispatcher.failure)
    if stop := built.guard.stopped_by:
        who = stop.answered_by or f"The hook {stop.hook}"
        return Ending(State.STOPPED, f"{who} ended the turn. {stop.reason}".strip())
    if built.dispatcher.stop_reason:
        return Ending(State.STOPPED, built.dispatcher.stop_reason)
    if result.subtype == "error_max_turns":
        return Ending(State.STOPPED, f"The limit of {limits.turns} turns was reached.")
    if result.subtype == "error_max_budget_usd":
        return Ending(State.STOPPED, f"The budget limit of ${limits.budget_usd:g} was reached.")
    if result.is_error or result.subtype != "success":
        cause = result.result or "; ".join(result.errors or []) or result.subtype
        if result.api_error_status in (401, 403):
            cause = f"The model's API refused the credentials (HTTP {result.api_error_status}). "
            cause += _KEY_ADVICE
        return Ending(State.FAILED, cause)
    if objection := built.dispatcher.objection:
        return Ending(State.FAILED, objection)
    return Ending(State.SUCCEEDED)


def is_final(result: ResultMessage, built: BuiltSession) -> bool:
    """Whether the attempt ends here even if a message is waiting: a failure or a limit."""
    return bool(built.dispatcher.failure) or result.is_error or result.subtype != "success"
