"""Runs one claimed attempt to its ending."""

import asyncio
from contextlib import ExitStack, suppress

from django.db import Error as DatabaseError

from hooks_registry.redaction import cut, redact
from sessions.isolation import end_agent
from sessions.journal import Superseded
from sessions.running.asking import Asking
from sessions.running.claim import Claim
from sessions.running.dialogue import Dialogue
from sessions.running.folders import attempt_folder, sweep
from sessions.running.live import Live
from sessions.running.opener import open_session
from sessions.running.preparation import prepare
from sessions.running.recording import Recording

INTERRUPT_SECONDS = 2
ENDING_TRIES = 15


class Runner:
    def __init__(self, claim: Claim, worker: str) -> None:
        self.live = Live(claim)
        self._worker = worker
        self._folder = attempt_folder(claim.attempt.pk)
        self._recording = Recording(self.live)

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
            self.live.db.close()

    async def _run(self) -> None:
        live = self.live
        with ExitStack() as stack:
            await live.guarded(self._session(stack))
        await live.guarded(self._recording.store_conversation())
        await live.guarded(asyncio.to_thread(sweep, self._folder))
        assert live.ending is not None
        ending = live.ending._replace(reason=cut(redact(live.ending.reason, live.masker), 2000))
        for _ in range(ENDING_TRIES):
            with suppress(DatabaseError):
                with suppress(Superseded):
                    await live.db(live.claim.end, ending)
                return
            await asyncio.sleep(1)

    async def _session(self, stack: ExitStack) -> None:
        live, recording, asking = self.live, self._recording, Asking(self.live)
        built = await live.db(
            prepare,
            live.claim,
            worker=self._worker,
            record=recording.record,
            ask=asking.ask,
            stack=stack,
        )
        live.masker, asking.guard = built.masker, built.guard
        built.options.stderr = live.stderr.append
        recording.attach(built)
        await live.db(open_session, live.claim.attempt.run, built)
        await self._converse(Dialogue(live, built, recording, asking))

    async def _converse(self, dialogue: Dialogue) -> None:
        talk = asyncio.create_task(self.live.guarded(dialogue.talk()))
        watch = asyncio.create_task(self.live.guarded(dialogue.watch()))
        try:
            await self.live.over.wait()
            watch.cancel()
            # An interrupt makes the CLI close its open calls and report what the turn cost.
            if not talk.done():
                with suppress(Exception):
                    async with asyncio.timeout(INTERRUPT_SECONDS):
                        await dialogue.client.interrupt()
                        await asyncio.shield(talk)
        finally:
            talk.cancel()
            closing = asyncio.create_task(dialogue.client.disconnect())
            await asyncio.wait([talk, closing], timeout=0.5)
            await asyncio.to_thread(end_agent, self._folder)
            await closing
