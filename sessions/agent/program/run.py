"""A program's run on the server: what the hook events tell of it, its questions and its ending."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from uuid import uuid4

from hooks_registry.calls import Reaction
from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.errors import HookboardError
from hooks_registry.facts.tools import ASK_A_PERSON
from hooks_registry.protocol.dispatch import Dispatcher
from hooks_registry.protocol.wire import Callback
from hooks_registry.record.records import DecisionRecord, Record
from hooks_registry.record.results import hidden_failure
from hooks_registry.record.transcript import RESULT_EVENTS
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import cut, redact
from sessions.agent.guard_snapshot import GuardSnapshot
from sessions.agent.program.stored_spec import TOKEN, under_offer
from sessions.agent.program.stretch import Stretch
from sessions.agent.remote import wire
from sessions.agent.remote.client import Server
from sessions.agent.session_config import SessionConfig
from sessions.agent.terminal.cli_log import CliLog
from sessions.agent.terminal.open_calls import OpenCalls
from sessions.isolation import end_agent
from sessions.isolation.folders import Folders

logger = logging.getLogger(__name__)

Json = dict[str, Any]
_UNFINISHED = (
    "The session ended before the agent had finished its turn. The program closed or interrupted "
    "it, or it reached a limit."
)
_CHANGED = "The spec, a hook or the baseline has changed since the options were built. Build anew."


class ProgramRun:
    """Stands between the SDK and a session's `Dispatcher`, and records the session on the server.

    The run opens at the first prompt, since only then is it known which conversation was resumed.
    Options that are used again have the same guard, so they go on with the same run.
    """

    def __init__(self, config: SessionConfig, offer: wire.Offer) -> None:
        self.url: str | None = None
        self.waits_for_end = False
        """Whether the program will call `end`. If not, the run ends when the CLI does."""
        self._own, self._offer = config, offer
        self._token = Masker({TOKEN: config.token})
        self._stretch: Stretch | None = None
        self._changing = threading.RLock()
        self._opening_id = uuid4()
        self._logs: dict[str, CliLog] = {}
        """The CLI's file of each conversation in this stretch, by its id."""
        self._conversation = self._refusal = self._failure = ""
        self._working = False

    @property
    def config(self) -> SessionConfig:
        """What the session is to be built with."""
        asks = self._own.ask is not None or not self._offer.spec.self_approval
        config = under_offer(self._own, self._offer)
        return replace(config, record=self._record, ask=self._ask if asks else None)

    def attach(
        self, dispatcher: Dispatcher, snapshot: Callable[[], GuardSnapshot], folders: Folders
    ) -> dict[str, Callback]:
        """Gives the callbacks to register in place of the dispatcher's."""
        self._dispatcher, self._snapshot, self._folders = dispatcher, snapshot, folders
        self._callbacks, self._finish = dispatcher.callbacks(), dispatcher.finish_result
        dispatcher.guard.ask, dispatcher.finish_result = self._ask, self._without_token
        return dict.fromkeys([*self._callbacks, "Stop", "StopFailure"], self._answer)

    def end(self, error: BaseException | None = None) -> None:
        """Blocks, so call it outside the event loop. `error` is what ended the program's work."""
        with self._changing:
            if stretch := self._stretch:
                closing = self._closing(error)
                closing.reason = self._text(closing.reason)
                try:
                    if not stretch.has_exited:  # An abandoned `query()` leaves it running.
                        end_agent(self._folders.run_dir)
                    asyncio.run(self._wind_up(stretch))
                finally:
                    self._stretch, self._logs = None, {}
                    stretch.end(closing)
                    self._server.close()
                    self._refusal = self._refusal or _cancelled(stretch)

    def _on_exit(self) -> None:
        if not self.waits_for_end:
            self.end()

    async def _answer(self, event: Any, tool_use_id: str | None, context: Any) -> Json:
        name = event["hook_event_name"]
        if name == "UserPromptSubmit":
            try:
                await asyncio.to_thread(self._open, event)
            except HookboardError as error:
                logger.warning("A prompt was dropped. %s", error)
                return {"decision": "block", "reason": f"Hookboard: {error}"}
        if (stretch := self._stretch) is None:
            raise HookboardError("This session's run has ended.")
        await self._before(stretch, event)
        callback = self._callbacks.get(name)
        output: Json = await callback(event, tool_use_id, context) if callback else {}
        if name == "PostToolBatch":
            for done in event["tool_calls"]:
                self._calls.finish(done["tool_use_id"], done.get("tool_response"))
        elif name in ("UserPromptSubmit", "Stop"):
            # A blocked prompt starts no turn, and a blocked stop ends none.
            blocked = output.get("decision") == "block"
            self._working = blocked if name == "Stop" else self._working or not blocked
        elif name == "PreToolUse":
            if unstored := stretch.refusals.pop(event["tool_use_id"], None):
                output["hookSpecificOutput"]["permissionDecisionReason"] = unstored
            if stretch.cancelled_by:
                output |= {"continue_": False, "stopReason": _cancelled(stretch)}
        return output

    async def _before(self, stretch: Stretch, event: Json) -> None:
        name = event["hook_event_name"]
        if name == "UserPromptSubmit":
            await self._read_logs()
            self._failure, self._dispatcher.failure = "", None
            if not event["prompt"].startswith("<task-notification>"):
                stretch.queue(wire.Prompted(text=self._text(event["prompt"])))
        elif name in RESULT_EVENTS:
            await self._calls.ran(self._dispatcher.guard, hidden_failure(event) or event)
        elif name == "Stop" and (said := event.get("last_assistant_message")):
            stretch.queue(wire.Said(text=self._text(said)))
        elif name == "StopFailure":
            self._failure = str(event.get("last_assistant_message") or event.get("error"))
            stretch.queue(wire.Noticed(level="error", text=self._text(self._failure)))

    def _open(self, prompt: Json) -> None:
        cli_id = prompt["session_id"]
        with self._changing:
            if self._stretch and self._stretch.has_exited:
                self._on_exit()
            if why := self._refusal or (self._stretch and _cancelled(self._stretch)):
                raise HookboardError(why)
            stretch = self._stretch or self._begin(self._conversation or cli_id)
            stretch.watch(self._folders.temp)
            if cli_id not in self._logs:
                self._logs[cli_id] = CliLog(prompt["transcript_path"])
                stretch.queue(wire.Started(conversation=cli_id))
            self._conversation = cli_id

    def _begin(self, resume: str) -> Stretch:
        guard, masker = self._dispatcher.guard, self._dispatcher.transcript.masker
        snapshot = self._snapshot()
        opening = wire.Opening(
            id=self._opening_id,
            spec=self._offer.spec.name,
            driver="sdk",
            machine=socket.gethostname()[:255],
            folder=snapshot.workspace,
            resume=resume,
        )
        self._server = Server(self._own.server, self._own.token)
        remote = self._server.open(opening)
        self._opening_id, self.url, opened = uuid4(), remote.url, remote.opened
        stretch = Stretch(remote, masker, self._on_exit)
        if (opened.spec, opened.chain) != (self._offer.spec, self._offer.chain):
            self._refusal = _CHANGED
            stretch.end(wire.Closing(state="failed", reason=_CHANGED))
            raise HookboardError(_CHANGED)
        if not self._conversation:
            guard.states |= opened.states
            for outcome in opened.history:
                guard.remember(outcome)
            self._dispatcher.resumed |= opened.resumed
        self._calls = OpenCalls(stretch, masker, opened.person)
        self._stretch, self._working = stretch, False
        stretch.queue(wire.Built(snapshot=snapshot))
        stretch.start()
        return stretch

    async def _record(self, record: Record) -> None:
        """The program's own recorder comes first, so the server has no allow that it undid."""
        try:
            if self._own.record:
                await self._own.record(record)
        except Exception:
            if isinstance(record, DecisionRecord) and record.verdict == "allow":
                why = "The program could not store the decision, so the call was not run."
                record = record.as_unstored(why)
            raise
        finally:
            await self._calls.record(record)

    async def _ask(self, question: ChainDecision) -> Reply:
        own, is_agents = self._own.ask, question.call.tool_name == ASK_A_PERSON
        theirs = self._offer.spec.self_approval or (is_agents and own is not None)
        if not theirs or any(step.link.approvers for step in question.asks):
            assert self._stretch is not None
            return await self._stretch.ask(question)
        return await own(question) if own else Reply("unanswerable", "The program can ask nobody.")

    async def _without_token(self, result: Any) -> Reaction:
        """The token may lie in a file of the workspace, but the model still does not get it."""
        finished = await self._finish(result) if self._finish else Reaction()
        output = result.get("tool_response") if finished.new_output is None else finished.new_output
        masked = self._token.value(output)
        return finished if masked == output else replace(finished, new_output=masked)

    async def _read_logs(self) -> None:
        """Only they have the result of a call that was interrupted."""
        for log in self._logs.values():
            await self._calls.read(self._dispatcher.guard, log)

    async def _wind_up(self, stretch: Stretch) -> None:
        await self._read_logs()
        for spent in filter(None, map(CliLog.spent, self._logs.values())):
            stretch.queue(spent)
        await self._dispatcher.end_session()

    def _closing(self, error: BaseException | None) -> wire.Closing:
        dispatcher, stopped = self._dispatcher, self._dispatcher.guard.stopped_by
        if why := dispatcher.failure or self._failure:
            return wire.Closing(state="failed", reason=why)
        if why := dispatcher.stop_reason or (stopped.reason if stopped else ""):
            return wire.Closing(state="stopped", reason=why)
        if isinstance(error, Exception):
            why = f"The program raised {type(error).__name__}. {error}".strip()
            return wire.Closing(state="failed", reason=why)
        if why := dispatcher.objection or "":
            return wire.Closing(state="failed", reason=why)
        if self._working:
            why = f"The program ended it with {type(error).__name__}." if error else _UNFINISHED
            return wire.Closing(state="stopped", reason=why)
        return wire.Closing(state="succeeded")

    def _text(self, text: str) -> str:
        return str(cut(redact(text, self._dispatcher.transcript.masker)))


def _cancelled(stretch: Stretch) -> str:
    return stretch.cancelled_by and f"{stretch.cancelled_by} cancelled this run in the dashboard."
