"""What the parts of a live attempt share: its claim, its database thread and its ending."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable

from claude_agent_sdk import ClaudeSDKError
from django.db import Error as DatabaseError

from hooks_registry.errors import HookboardError
from hooks_registry.masking import Masker
from sessions.endings import Ending
from sessions.journal import Superseded
from sessions.models import State
from sessions.running.claim import Claim
from sessions.running.database import DatabaseThread

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25


class Live:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.db = DatabaseThread()
        self.masker = Masker()
        self.stderr: deque[str] = deque(maxlen=5)
        self.ending: Ending | None = None
        self.over = asyncio.Event()
        self.asked_to_end: Ending | None = None
        """Set from any thread."""

    def end(self, ending: Ending) -> None:
        """The first ending stands."""
        self.ending = self.ending or ending
        self.over.set()

    async def guarded(self, work: Awaitable[object]) -> None:
        """Whatever goes wrong ends the run, with its cause."""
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
