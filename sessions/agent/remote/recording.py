"""A guard's `record` and `ask` callbacks for a session that a server records."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.errors import HookboardError
from hooks_registry.record.records import DecisionRecord, Record
from hooks_registry.secrecy.masking import Masker
from sessions.agent.remote import wire
from sessions.agent.remote.client import Refused, RemoteSession, ServerAway

POLL_SECONDS = 0.25
RETRY_SECONDS = 2


class ServerRecording:
    """Keeps one session's record on the server, and asks people in its dashboard.

    A decision that lets a call run is stored at once, or `record` raises and the guard denies the
    call. All else is queued, and survives a time in which the server is away. Run `keep_sending`
    as a task for as long as the session lasts.
    """

    def __init__(
        self, remote: RemoteSession, masker: Masker, tell: Callable[[str], None] = lambda _: None
    ) -> None:
        """`tell` gets a line for the person when a call starts to wait for the dashboard."""
        self.remote = remote
        self.cancelled_by = ""
        """Who cancelled the run in the dashboard, as far as the server has said."""
        self.refusals: dict[str | None, str] = {}
        """Why a call that the hooks had let pass could not be stored, by its id."""
        self._masker, self._tell = masker, tell
        self._queued = asyncio.Event()

    def queue(self, item: wire.Item) -> None:
        self.remote.queue(item)
        self._queued.set()

    async def record(self, record: Record) -> None:
        item = wire.item_of(record)
        if not isinstance(record, DecisionRecord) or record.verdict not in ("allow", "ask"):
            self.queue(item)
            return
        try:
            receipt = await asyncio.to_thread(self.remote.store, item)
        except ServerAway as away:
            # The allow may have been stored with only its answer lost, so the truth follows it.
            why = self.refusals[record.tool_use_id] = f"{away} Calls are denied until it is back."
            self.queue(wire.Decided(record=record.as_unstored(why)))
            raise
        except Refused as refused:
            self.refusals[record.tool_use_id] = str(refused)
            await self.send()  # To learn of a cancel.
            raise
        self.cancelled_by = receipt.cancelled_by

    async def keep_sending(self) -> None:
        """Sends what is queued, and a heartbeat when nothing is."""
        while True:
            self._queued.clear()
            if (seconds := self.remote.due_in) > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await self._queued.wait()
            elif not await self.send():
                await asyncio.sleep(RETRY_SECONDS)

    async def send(self) -> bool:
        """Whether the server now has all that was queued."""
        try:
            self.cancelled_by = (await asyncio.to_thread(self.remote.send)).cancelled_by
        except HookboardError:
            return False
        return True

    async def ask(self, question: ChainDecision) -> Reply:
        """Waits for the answer, through any time in which the server is away."""
        asked = wire.NewQuestion.of(uuid4(), question, self._masker)
        opening = asyncio.ensure_future(asyncio.to_thread(self.remote.ask, asked))
        try:
            state = await asyncio.shield(opening)
            deadline = asyncio.get_running_loop().time() + self._patience
            if state.answer is None:
                who = state.waits_for or "an approval"
                self._tell(f"{asked.tool_name} waits for {who} at {self.remote.url}")
            while state.answer is None:
                await asyncio.sleep(POLL_SECONDS)
                try:
                    state = await asyncio.to_thread(self.remote.question, asked.id)
                except ServerAway:
                    if asyncio.get_running_loop().time() > deadline:
                        return Reply("expired")
        except asyncio.CancelledError:
            with suppress(HookboardError):
                await opening
                await asyncio.to_thread(self.remote.withdraw, asked.id)
            raise
        return state.reply(question)

    @property
    def _patience(self) -> float:
        return self.remote.opened.spec.limits.approval_minutes * 60
