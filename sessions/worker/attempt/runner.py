"""Runs one claimed attempt to its ending."""

import asyncio
from contextlib import ExitStack, suppress

from django.conf import settings
from django.db import Error as DatabaseError

from hooks_registry.secrecy.redaction import cut, redact
from sessions.agent.long_commands import LongCommands
from sessions.isolation import end_agent
from sessions.options import Additions, BuiltSession, Driver
from sessions.record.journal import Superseded
from sessions.runs.attempt_folders import attempt_folder, end_sessions, remove
from sessions.worker.attempt.asking import Asking
from sessions.worker.attempt.claim import Claim
from sessions.worker.attempt.context import AttemptContext
from sessions.worker.attempt.opener import open_session
from sessions.worker.attempt.phases import Phases
from sessions.worker.attempt.preparation import check, configure, prepare, store_snapshot
from sessions.worker.attempt.recording import Recording
from sessions.worker.attempt.turn_loop import TurnLoop
from sessions.worker.attempt.workspace import place_attachments

INTERRUPT_SECONDS = 2
ENDING_TRIES = 3600
"""Tries to store the ending, one a second. No one else knows it, so we wait out an outage."""


class Runner:
    """Runs an attempt on an event loop of its own: the workspace, the agent, `verify`, the end."""

    def __init__(self, claim: Claim, worker: str) -> None:
        self.context = AttemptContext(claim)
        self._worker = worker
        self._folder = attempt_folder(claim.attempt.pk)
        self._recording = Recording(self.context)
        self._phases = Phases(self.context)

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
            self.context.db.close()
            self.context.disk.close()

    async def _run(self) -> None:
        context = self.context
        await context.guarded(self._before_the_agent())
        if context.ending is None:
            with ExitStack() as stack:
                await context.guarded(self._session(stack))
            await context.guarded(self._recording.store_queued())
            await context.guarded(self._recording.store_conversation())
        await context.guarded(asyncio.to_thread(end_sessions, self._folder))
        verifying = bool(context.claim.attempt.spec.verify) and context.go_on()
        if verifying:
            await context.guarded(self._verify())
        await context.guarded(self._phases.record_changes())
        # Last: after a crash, the folder tells the worker's sweep that changes are to be recorded.
        await asyncio.to_thread(remove, self._folder)
        assert context.ending is not None
        ending = context.ending._replace(
            reason=cut(redact(context.ending.reason, context.masker), 2000)
        )
        for _ in range(ENDING_TRIES):
            with suppress(DatabaseError, Superseded):
                await self._recording.store_queued()
            with suppress(DatabaseError):
                with suppress(Superseded):
                    await context.db(context.claim.end, ending, verifying=verifying)
                return
            await asyncio.sleep(1)

    async def _before_the_agent(self) -> None:
        context, phases = self.context, self._phases
        context.masker = await context.db(check, context.claim, worker=self._worker)
        async with phases.watched(agent_follows=True):
            await phases.fill_workspace()
            await phases.bring_conflicts()
            if context.ending is None:
                await context.disk(place_attachments, context.store)
                await phases.set_up(await context.db(configure, context.claim.attempt.run))

    async def _verify(self) -> None:
        await self._phases.verify(await self.context.db(configure, self.context.claim.attempt.run))

    async def _session(self, stack: ExitStack) -> None:
        context, recording = self.context, self._recording
        # These lambdas are first called once the CLI runs, when `built` and `turns` exist.
        asking = Asking(context, is_stopped=lambda: built.guard.stopped_by is not None)
        driver = Driver(
            catch_up=lambda: turns.catch_up(),  # noqa: PLW0108
            was_sent=lambda text: turns.was_sent(text),  # noqa: PLW0108
            opener=self._open if settings.SESSION_OPENER else None,
            options={"stderr": context.stderr.append, **recording.sdk_options()},
        )
        built: BuiltSession = await context.db(
            prepare, context.claim, driver, record=recording.record, ask=asking.ask, stack=stack
        )
        context.masker = built.masker
        recording.attach(built)
        self._phases.links = built.guard.links
        for warning in built.warnings:
            await recording.notice(warning, "warning")
        await context.db(store_snapshot, context.claim.attempt, built)
        turns: TurnLoop = TurnLoop(context, built, recording, asking)
        await self._converse(turns, built.commands)
        await built.dispatcher.end_session()

    def _open(self, draft: BuiltSession) -> Additions:
        self.context.masker = draft.masker  # The opener's error may hold a credential.
        return open_session(self.context.claim.attempt.run, draft)

    async def _converse(self, turns: TurnLoop, commands: LongCommands) -> None:
        talk = asyncio.create_task(self.context.guarded(turns.talk()))
        watch = asyncio.create_task(self.context.guarded(turns.watch()))
        try:
            await self.context.over.wait()
            watch.cancel()
            unfinished = commands.still_running()
            # An interrupt makes the CLI close its open calls and report what the turn cost.
            if not talk.done():
                with suppress(Exception):
                    async with asyncio.timeout(INTERRUPT_SECONDS):
                        if await turns.stop():
                            await asyncio.shield(talk)
        finally:
            talk.cancel()
            closing = asyncio.create_task(turns.client.disconnect())
            await asyncio.wait([talk, closing], timeout=0.5)
            if not closing.done():
                await asyncio.to_thread(end_agent, self._folder)
            await closing
        for command in unfinished:
            text = f"This background command was still running, and was ended: {command}"
            await self._recording.notice(text, "warning")
