"""Putting an attempt on record: decisions, the CLI's messages, totals and the conversation."""

import asyncio
from typing import Any, cast

from claude_agent_sdk import ClaudeSDKClient, Message, ResultMessage, SystemMessage
from django.db import Error as DatabaseError

from hooks_registry.record.records import DecisionRecord, Record
from hooks_registry.secrecy.redaction import cut, redact
from sessions import events
from sessions.announcing import announce
from sessions.endings import Ending
from sessions.journal import Superseded
from sessions.models import State
from sessions.options import BuiltSession
from sessions.policy import budgets
from sessions.running.conversation import ConversationBuffer
from sessions.running.live import Live
from sessions.running.refusals import Refusals
from sessions.running.translation import Translator
from sessions.running.usage import Meter
from sessions.secrecy import log_masking
from sessions.services.secrets import SecretWatch

MAX_UNSTORED_DECISIONS = 3


class Recording:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._conversation = ConversationBuffer()
        self._meter = Meter(live.claim.attempt.run)
        self._secrets = SecretWatch()
        self.unstored: list[Ending] = []
        """One for each decision that could not be stored."""

    def attach(self, built: BuiltSession) -> None:
        self._translator = Translator(built.masker)
        self._refusals = Refusals(built)
        built.options.session_store = cast(Any, self._conversation)
        built.options.session_store_flush = "eager"

    async def record(self, record: Record) -> None:
        live = self._live
        if not isinstance(record, DecisionRecord):
            return await self._append(events.HookActed(**record.model_dump()))
        if live.ending is not None and record.verdict == "allow":
            raise Superseded("the run is ending")
        try:
            await live.db(live.claim.store_decision, record)
        except DatabaseError as error:
            self.unstored.append(Ending(State.FAILED, f"A decision could not be stored: {error}"))
            if len(self.unstored) >= MAX_UNSTORED_DECISIONS:
                live.end(self.unstored[0])
            raise
        self._refusals.decided(record)
        return self._translator.decided(record)

    async def message(self, message: Message) -> None:
        self._meter.saw(message)
        if self._live.ending is None:
            await self._refusals.note(message)
        for event in self._translator.translate(message):
            if isinstance(event, events.TextDelta):
                announce(self._live.claim.run_id, {"type": event.type, "data": event.model_dump()})
            elif isinstance(event, events.SessionStarted) and isinstance(message, SystemMessage):
                await self._append(event, session_id=message.data["session_id"])
            else:
                await self._append(event)
        if isinstance(message, ResultMessage):
            await self._report(self._meter.total(message.total_cost_usd, message.model_usage))
            if message.subtype == "error_max_budget_usd":
                # The CLI was given the lesser of two budgets, and cannot say which that was.
                attempt = self._live.claim.attempt
                cost = (attempt.run.cost_usd or 0) + (message.total_cost_usd or 0)
                if cost < attempt.spec.limits.budget_usd:
                    await self._stop_for_the_day()

    async def notice(self, text: str, level: Any = "info") -> None:
        await self._append(events.Notice(level=level, text=cut(redact(text, self._live.masker))))

    async def keep_up(self, client: ClaudeSDKClient) -> None:
        await self.store_conversation()
        if usage := await self._meter.read(client):
            await self._report(usage)
            # The spec's other runs spend from the same budget.
            spec_id = self._live.claim.attempt.run.spec_id
            if usage.cost_usd and await self._live.db(budgets.left_today, spec_id) <= 0:
                await self._stop_for_the_day()
        if changed := await self._live.db(self._secrets.changed):
            self._live.masker.learn(changed)
            log_masking.learn(changed)

    async def store_conversation(self) -> None:
        if sealed := self._conversation.take_sealed():
            await asyncio.shield(self._live.db(self._live.claim.store_conversation, sealed))

    async def _report(self, usage: events.Usage | None) -> None:
        if usage is not None:
            await self._live.db(self._live.claim.store_usage, usage)

    async def _stop_for_the_day(self) -> None:
        reason = await self._live.db(budgets.why_spent, self._live.claim.attempt.run.spec_id)
        self._live.end(Ending(State.STOPPED, reason))

    async def _append(self, event: events.EventData, **changes: Any) -> None:
        await self._live.db(self._live.claim.append, event, **changes)
