"""What the parts of a live attempt share: its claim, store, database thread and ending."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable

from claude_agent_sdk import ClaudeSDKError
from django.db import Error as DatabaseError

from hooks_registry.errors import HookboardError
from hooks_registry.secrecy.masking import Masker
from sessions.base.database_threads import DatabaseThreads
from sessions.models import State
from sessions.record.journal import Superseded
from sessions.record.store import RunStore
from sessions.runs.endings import Ending, cancelled
from sessions.worker.attempt.claim import Claim
from sessions.worker.attempt.controls import RunControls, read_controls

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25


class AttemptContext:
    """The state that one attempt's tasks share. Any of them may end the attempt with `end`."""

    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.store = RunStore(claim.attempt, claim.token)
        self.db = DatabaseThreads()
        """One thread, so that the run's writes keep their order and wait for no other run's."""
        self.disk = DatabaseThreads()
        """For long work on the workspace, which must not hold up a cancel."""
        self._worked = 0.0
        self.masker = Masker()
        self.stderr: deque[str] = deque(maxlen=5)
        self.ending: Ending | None = None
        self.over = asyncio.Event()
        self.asked_to_end: Ending | None = None
        """An ending that another thread asks for, as at shutdown. The next poll applies it."""

    def end(self, ending: Ending) -> None:
        """Ends the attempt. If it has an ending already, that one stands."""
        self.ending = self.ending or ending
        self.over.set()

    def go_on(self) -> bool:
        """Takes back a success, which `verify` has yet to confirm. False for any other ending."""
        if self.ending is None or self.ending.state != State.SUCCEEDED:
            return False
        self.ending = None
        self.over.clear()
        return True

    def spend(self, seconds: float) -> None:
        """Counts `seconds` towards the time limit, which all phases share."""
        minutes = self.claim.attempt.spec.limits.minutes
        self._worked += seconds
        if self._worked > minutes * 60:
            self.end(Ending(State.STOPPED, f"The limit of {minutes:g} minutes was reached."))

    async def controls(self) -> RunControls:
        """Reads what people have asked for. A cancel or a shutdown ends the attempt."""
        controls = await self.db(read_controls, self.claim)
        by = controls.cancelled_by
        if ending := self.asked_to_end or (by and cancelled(by)):
            self.end(ending)
        return controls

    async def guarded(self, work: Awaitable[object]) -> None:
        """Awaits `work`. Any exception ends the attempt, with that as its cause."""
        try:
            await work
        except Superseded:
            self.end(Ending(State.LOST))
        except HookboardError as error:
            self.end(Ending(State.FAILED, str(error)))
        except DatabaseError as error:
            self.end(Ending(State.FAILED, f"The run could not be recorded: {error}"))
        except ClaudeSDKError as error:
            said = " ".join([str(error).splitlines()[0], *self.stderr])
            self.end(Ending(State.FAILED, f"The agent CLI ended unexpectedly: {said}"))
        except Exception as error:
            if self.ending is None:
                logger.exception("Run %s failed", self.claim.run_id)
            self.end(Ending(State.FAILED, f"{type(error).__name__}: {error}"))
