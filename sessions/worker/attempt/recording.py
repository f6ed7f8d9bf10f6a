"""Putting an attempt on record: decisions, the CLI's messages, totals and the conversation."""

import asyncio
from typing import Any

from claude_agent_sdk import ClaudeSDKClient, Message, ResultMessage, SystemMessage
from django.db import Error as DatabaseError

from hooks_registry.record.records import DecisionRecord, EventRecord, Record
from hooks_registry.secrecy.redaction import cut, redact
from sessions.base import log_masking
from sessions.configuration.secrets import secret_values
from sessions.isolation.folders import Folders
from sessions.models import State
from sessions.options import BuiltSession
from sessions.record import events
from sessions.record.broadcast import announce
from sessions.record.journal import Superseded
from sessions.runs import budgets
from sessions.runs.endings import Ending
from sessions.worker.attempt.context import AttemptContext
from sessions.worker.attempt.session_store import ConversationBuffer, store_conversation
from sessions.worker.attempt.translation import Translator
from sessions.worker.attempt.usage import Meter

MAX_UNSTORED_DECISIONS = 3
QUEUE_SECONDS = 0.1
"""How long an event may wait for a decision to be stored with. A decision never waits."""
_ALLOWANCE_SPENT = (
    "The run spent what was left of a daily budget when it started. There is budget again now, so "
    "follow up to continue."
)


class Recording:
    """Feeds the `RunStore` from the event loop with the guard's records and the SDK's messages."""

    def __init__(self, context: AttemptContext) -> None:
        self._context = context
        self._conversation = ConversationBuffer()
        self._meter = Meter(context.claim.attempt.run)
        self._secrets_saved: object = None
        self._due: asyncio.TimerHandle | None = None
        self._storing: set[asyncio.Task[None]] = set()
        self.unstored: list[Ending] = []
        """A failed ending for each decision that could not be stored."""

    def attach(self, built: BuiltSession) -> None:
        self._translator = Translator(built.masker, Folders(built.transcript_path.parent).outputs)

    def sdk_options(self) -> dict[str, Any]:
        """The fields of `ClaudeAgentOptions` that make the CLI report all that is recorded."""
        return {
            "include_partial_messages": True,
            "forward_subagent_text": True,
            "session_store": self._conversation,
            "session_store_flush": "eager",
        }

    async def record(self, record: Record) -> None:
        context = self._context
        if isinstance(record, EventRecord):
            context.store.unsaved_states |= record.states
            self._queue(events.HookInput(**record.model_dump()))
            # A worker that is killed must not forget what a hook has learnt.
            return await context.guarded(self.store_queued()) if record.states else None
        if not isinstance(record, DecisionRecord):
            return self._queue(events.HookActed(**record.model_dump()))
        if context.ending is not None and record.verdict == "allow":
            raise Superseded("the run is ending")
        try:
            await context.db(context.store.store_decision, record)
        except DatabaseError as error:
            self.unstored.append(Ending(State.FAILED, f"A decision could not be stored: {error}"))
            if len(self.unstored) >= MAX_UNSTORED_DECISIONS:
                context.end(self.unstored[0])
            raise
        if self._due and not context.store.queued:
            self._due.cancel()
            self._due = None
        return self._translator.decided(record)

    async def message(self, message: Message) -> None:
        context = self._context
        self._meter.saw(message)
        for event in self._translator.translate(message):
            if isinstance(event, events.TextDelta):
                await self.store_queued()  # Watchers must get the queued events first.
                announce(context.claim.run_id, {"type": event.type, "data": event.model_dump()})
                continue
            if isinstance(event, events.SessionStarted) and isinstance(message, SystemMessage):
                await context.db(context.claim.update, session_id=message.data["session_id"])
            self._queue(event)
        if isinstance(message, ResultMessage):
            await self._report(self._meter.total(message.total_cost_usd, message.model_usage))
            if message.subtype == "error_max_budget_usd":
                # The CLI was given the lesser of two budgets, and cannot say which that was.
                attempt = self._context.claim.attempt
                cost = (attempt.run.cost_usd or 0) + (message.total_cost_usd or 0)
                if cost < attempt.spec.limits.budget_usd:
                    await self._stop_if_spent(otherwise=_ALLOWANCE_SPENT)

    def interrupting(self) -> None:
        self._translator.interrupting()

    async def notice(self, text: str, level: Any = "info") -> None:
        self._queue(events.Notice(level=level, text=cut(redact(text, self._context.masker))))
        await self.store_queued()

    async def keep_up(self, client: ClaudeSDKClient) -> None:
        await self.store_conversation()
        if usage := await self._meter.read(client):
            await self._report(usage)
            # Other runs of the spec, and of the person, spend from the same budgets.
            if usage.cost_usd:
                await self._stop_if_spent()

    async def learn_secrets(self, saved: object) -> None:
        """Teaches the maskers any secret that was stored after the run began."""
        if saved != self._secrets_saved:
            secrets = await self._context.db(secret_values)
            self._secrets_saved = saved
            self._context.masker.learn(secrets)
            log_masking.learn(secrets)

    async def store_queued(self) -> None:
        if self._context.store.queued:
            await self._context.db(self._context.store.append)

    async def store_conversation(self) -> None:
        if sealed := self._conversation.take_sealed():
            await asyncio.shield(self._context.db(store_conversation, self._context.claim, sealed))

    async def _report(self, usage: events.Usage | None) -> None:
        if usage is not None:
            await self._context.db(self._context.store.store_usage, usage)

    async def _stop_if_spent(self, otherwise: str = "") -> None:
        context = self._context
        if reason := await context.db(budgets.why_spent, context.claim.attempt) or otherwise:
            context.end(Ending(State.STOPPED, reason))

    def _queue(self, event: events.EventData) -> None:
        self._context.store.queue(event)
        if self._due is None:
            self._due = asyncio.get_running_loop().call_later(QUEUE_SECONDS, self._store_soon)

    def _store_soon(self) -> None:
        self._due = None
        task = asyncio.create_task(self._context.guarded(self.store_queued()))
        self._storing.add(task)
        task.add_done_callback(self._storing.discard)
