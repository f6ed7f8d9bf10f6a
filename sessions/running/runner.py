"""Runs one claimed attempt to its ending."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Coroutine
from contextlib import ExitStack, suppress
from typing import Any

from claude_agent_sdk import ClaudeSDKClient, ClaudeSDKError, ResultMessage
from django.db import Error as DatabaseError

from hooks_registry.errors import HookboardError
from hooks_registry.masking import Masker
from hooks_registry.records import DecisionRecord, Record
from hooks_registry.redaction import cut, redact
from sessions import events, log_masking
from sessions.announcing import announce
from sessions.endings import Ending, cancelled
from sessions.isolation import end_agent
from sessions.journal import Superseded
from sessions.models import State
from sessions.options import BuiltSession
from sessions.running.claim import Claim
from sessions.running.conversation import ConversationBuffer
from sessions.running.database import DatabaseThread
from sessions.running.folders import attempt_folder, sweep
from sessions.running.opener import open_session
from sessions.running.outcomes import ending_of
from sessions.running.preparation import prepare
from sessions.running.refusals import Refusals
from sessions.running.translation import Translator
from sessions.running.usage import Meter
from sessions.sealing import unseal
from sessions.services.secrets import SecretWatch

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
INTERRUPT_SECONDS = 2
MAX_UNSTORED_DECISIONS = 3
ENDING_TRIES = 15


class Runner:
    def __init__(self, claim: Claim, worker: str) -> None:
        self.claim = claim
        self._worker = worker
        self._folder = attempt_folder(claim.attempt.pk)
        self._db = DatabaseThread()
        self._conversation = ConversationBuffer()
        self._meter = Meter(claim.attempt.run)
        self._masker = Masker()
        self._translator = Translator(self._masker)
        self._stderr: deque[str] = deque(maxlen=5)
        self._unstored: list[Ending] = []
        self._ending: Ending | None = None
        self._over = asyncio.Event()
        self.asked_to_end: Ending | None = None
        """Set from any thread."""

    def run(self) -> None:
        # Not asyncio.run, which would wait for ever on a hook that ignores cancellation.
        loop = asyncio.new_event_loop()
        try:
            loop.run_until_complete(self._run())
        finally:
            if left := asyncio.all_tasks(loop):
                for task in left:
                    task.cancel()
                loop.run_until_complete(asyncio.wait(left, timeout=1))
            loop.close()
            self._db.close()

    def _end(self, ending: Ending) -> None:
        """The first ending stands."""
        self._ending = self._ending or ending
        self._over.set()

    async def _run(self) -> None:
        with ExitStack() as stack:
            await self._guarded(self._session(stack))
        await self._guarded(self._store_conversation())
        await self._guarded(asyncio.to_thread(sweep, self._folder))
        assert self._ending is not None
        ending = self._ending._replace(reason=cut(redact(self._ending.reason, self._masker), 2000))
        for _ in range(ENDING_TRIES):
            with suppress(DatabaseError):
                with suppress(Superseded):
                    await self._db(self.claim.end, ending)
                return
            await asyncio.sleep(1)

    async def _guarded(self, work: Coroutine[Any, Any, None]) -> None:
        """Whatever goes wrong ends the run, with its cause."""
        try:
            await work
        except Superseded:
            self._end(Ending(State.LOST))
        except HookboardError as error:
            self._end(Ending(State.FAILED, str(error)))
        except DatabaseError as error:
            self._end(Ending(State.FAILED, f"The run could not be recorded: {error}"))
        except ClaudeSDKError as error:
            said = " ".join([str(error).splitlines()[0], *self._stderr])
            self._end(Ending(State.FAILED, f"The agent CLI ended unexpectedly: {said}"))
        except Exception as error:
            if self._ending is None:
                logger.exception("Run %s failed", self.claim.run_id)
            self._end(Ending(State.FAILED, f"{type(error).__name__}: {error}"))

    async def _session(self, stack: ExitStack) -> None:
        claim = self.claim
        built = await self._db(
            prepare, claim, self._worker, self._record, self._conversation, stack
        )
        self._masker = built.masker
        self._translator = Translator(built.masker)
        self._refusals = Refusals(built)
        built.options.stderr = self._stderr.append
        await self._db(open_session, claim.attempt.run, built)

        client = ClaudeSDKClient(built.options)
        talk = asyncio.create_task(self._guarded(self._talk(client, built)))
        watch = asyncio.create_task(self._guarded(self._watch(client, built)))
        try:
            await self._over.wait()
            watch.cancel()
            # An interrupt makes the CLI close its open calls and report what the turn cost.
            if not talk.done():
                with suppress(Exception):
                    async with asyncio.timeout(INTERRUPT_SECONDS):
                        await client.interrupt()
                        await asyncio.shield(talk)
        finally:
            talk.cancel()
            closing = asyncio.create_task(client.disconnect())
            await asyncio.wait([talk, closing], timeout=0.5)
            await asyncio.to_thread(end_agent, self._folder)
            await closing

    async def _talk(self, client: ClaudeSDKClient, built: BuiltSession) -> None:
        await client.connect()
        if self._ending is not None:
            return
        await client.query(unseal(self.claim.attempt.sealed_prompt))
        async for message in client.receive_messages():
            self._meter.saw(message)
            if self._ending is None:
                await self._refusals.note(message)
            for event in self._translator.translate(message):
                await self._emit(event, message)
            if isinstance(message, ResultMessage):
                await self._report(self._meter.total(message.total_cost_usd, message.model_usage))
                self._end(self._unstored[0] if self._unstored else ending_of(message, built))
                return
        raise ClaudeSDKError("it left before the turn was over.")

    async def _emit(self, event: events.EventData, message: Any) -> None:
        if isinstance(event, events.TextDelta):
            announce(self.claim.run_id, {"type": event.type, "data": event.model_dump()})
        elif isinstance(event, events.SessionStarted):
            await self._db(self.claim.append, event, session_id=message.data["session_id"])
        else:
            await self._db(self.claim.append, event)

    async def _report(self, usage: events.Usage | None) -> None:
        if usage is not None:
            await self._db(self.claim.append, usage, **usage.model_dump())

    async def _record(self, record: Record) -> None:
        if not isinstance(record, DecisionRecord):
            return await self._db(self.claim.append, events.HookActed(**record.model_dump()))
        if self._ending is not None:
            raise Superseded("the run is ending")
        try:
            await self._db(self.claim.store_decision, record)
        except DatabaseError as error:
            self._unstored.append(Ending(State.FAILED, f"A decision could not be stored: {error}"))
            if len(self._unstored) >= MAX_UNSTORED_DECISIONS:
                self._end(self._unstored[0])
            raise
        except Superseded:
            await self._guarded(self._look())
            raise
        self._refusals.decided(record)
        return self._translator.decided(record)

    async def _watch(self, client: ClaudeSDKClient, built: BuiltSession) -> None:
        minutes = built.spec.limits.minutes
        deadline = time.monotonic() + minutes * 60
        secrets = SecretWatch()
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self._look()
            await self._store_conversation()
            await self._report(await self._meter.read(client))
            if changed := await self._db(secrets.changed):
                built.masker.learn(changed)
                log_masking.learn(changed)
            if time.monotonic() > deadline:
                self._end(Ending(State.STOPPED, f"The limit of {minutes:g} minutes was reached."))

    async def _look(self) -> None:
        if self.asked_to_end is not None:
            self._end(self.asked_to_end)
        elif by := (await self._db(self.claim.current, "cancelled_by"))["cancelled_by"]:
            self._end(cancelled(by))

    async def _store_conversation(self) -> None:
        if sealed := self._conversation.take_sealed():
            await asyncio.shield(self._db(self.claim.store_conversation, sealed))
