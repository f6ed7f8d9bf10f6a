"""The questions about new hosts that a session has asked, and the time spent waiting for them."""

import asyncio
import time
from collections.abc import Awaitable
from dataclasses import dataclass, field

from hooks_registry.decisions import ChainDecision


@dataclass
class _Question:
    host: str
    opened: float
    closed: asyncio.Event = field(default_factory=asyncio.Event)
    allowed: bool = False

    def news(self) -> str:
        if not self.allowed:
            return f"The command asked for {self.host}, and that host was refused."
        return (
            f"{self.host} is now open: a person approved it only after the command had ended. "
            "If the command failed to reach it, run it again."
        )


class HostQuestions:
    """A request does not name its command, so an open question pauses every command's timeout."""

    def __init__(self) -> None:
        self._open: list[_Question] = []
        self._waits: list[tuple[float, float]] = []
        self._waiting_since = 0.0

    async def track(self, host: str, asking: Awaitable[ChainDecision]) -> ChainDecision:
        question = _Question(host, time.monotonic())
        if not self._open:
            self._waiting_since = question.opened
        self._open.append(question)
        try:
            decision = await asking
            question.allowed = decision.verdict == "allow"
            return decision
        finally:
            self._open.remove(question)
            if not self._open:
                self._waits.append((self._waiting_since, time.monotonic()))
            question.closed.set()

    def seconds_worked(self, since: float) -> float:
        """The time from `since` until now, less the time in which a question was open."""
        now = time.monotonic()
        waits = [*self._waits, *([(self._waiting_since, now)] if self._open else [])]
        return now - since - sum(end - max(start, since) for start, end in waits if end > since)

    async def late_answers(self, since: float) -> str:
        """Waits for the open questions that were asked after `since`, and says how they ended."""
        late = [question for question in self._open if question.opened >= since]
        for question in late:
            await question.closed.wait()
        return "\n".join(dict.fromkeys(question.news() for question in late))
