"""A run's cost and tokens. The CLI counts from zero in each process, so attempts add up."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from claude_agent_sdk import AssistantMessage, ClaudeSDKClient, Message

from sessions.models import Run
from sessions.private_sdk import request
from sessions.record.events import Usage

READING_SECONDS = 2
_INPUT_KINDS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class Meter:
    """Adds this CLI process's cost and tokens to those of the run's earlier attempts."""

    def __init__(self, run: Run) -> None:
        self._scripted = run.scripted
        self._before = self._last = Usage(
            cost_usd=run.cost_usd, input_tokens=run.input_tokens, output_tokens=run.output_tokens
        )
        self._stale = False
        self._read_at = time.monotonic()

    def saw(self, message: Message) -> None:
        self._stale |= isinstance(message, AssistantMessage)

    async def read(self, client: ClaudeSDKClient) -> Usage | None:
        """The totals in mid-turn, if they have changed and were not read a moment ago."""
        if not self._stale or time.monotonic() - self._read_at < READING_SECONDS:
            return None
        self._stale, self._read_at = False, time.monotonic()
        try:
            # Without this request, totals come when the turn ends.
            async with asyncio.timeout(1):
                session = (await request(client, "get_usage"))["session"]
            return self.total(session["total_cost_usd"], session["model_usage"])
        except Exception:
            return None

    def total(self, cost_usd: float | None, by_model: Mapping[str, Any] | None) -> Usage | None:
        """The run's totals, given this process's. None unless they have grown."""

        def tokens(*kinds: str) -> int:
            return sum(model.get(kind, 0) for model in (by_model or {}).values() for kind in kinds)

        cost = round((self._before.cost_usd or 0) + (cost_usd or 0), 6)
        usage = Usage(
            cost_usd=None if self._scripted else cost,
            input_tokens=self._before.input_tokens + tokens(*_INPUT_KINDS),
            output_tokens=self._before.output_tokens + tokens("outputTokens"),
        )
        if usage == self._last or usage.input_tokens < self._last.input_tokens:
            return None
        self._last = usage
        return usage
