"""Follows the CLI's own file of a conversation, for what no hook event reports."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from sessions.agent.remote import wire


class _Tokens(BaseModel):
    inputTokens: int = 0
    cacheReadInputTokens: int = 0
    cacheCreationInputTokens: int = 0
    outputTokens: int = 0


class _Cost(BaseModel):
    """A conversation's totals, which the CLI writes when it leaves the conversation."""

    totalCostUSD: float = 0
    modelUsage: dict[str, _Tokens] = {}

    @property
    def output_tokens(self) -> int:
        return sum(used.outputTokens for used in self.modelUsage.values())

    @property
    def input_tokens(self) -> int:
        return sum(n for used in self.modelUsage.values() for _, n in used) - self.output_tokens


class CliLog:
    """The agent can write to this file, so nothing read here may let a call run."""

    def __init__(self, path: str) -> None:
        self._path, self._offset, self._cost = path, 0, _Cost()
        for _ in self._new_lines():
            pass
        self._earlier_cost = self._cost

    def new_results(self) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Each call's `tool_result` block, with the entry around it."""
        for line in self._new_lines():
            with suppress(ValueError):
                match entry := json.loads(line) if b'"tool_result"' in line else {}:
                    case {"type": "user", "message": {"content": [*blocks]}}:
                        results = [b for b in blocks if isinstance(b, dict) and "tool_use_id" in b]
                        yield from ((result, entry) for result in results)

    def spent(self) -> wire.Spent | None:
        """Since this object was made, as far as the file has been read."""
        now, then = self._cost, self._earlier_cost
        with suppress(ValidationError):
            if now != then:
                return wire.Spent(
                    cost_usd=now.totalCostUSD - then.totalCostUSD,
                    input_tokens=now.input_tokens - then.input_tokens,
                    output_tokens=now.output_tokens - then.output_tokens,
                )
        return None

    def _new_lines(self) -> Iterator[bytes]:
        with suppress(OSError), open(self._path, "rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                if line.startswith(b'{"type":"cost-state"'):
                    with suppress(ValidationError):
                        self._cost = _Cost.model_validate_json(line)
                yield line
