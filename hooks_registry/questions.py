"""What passes between a guard and whoever answers its questions."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from hooks_registry.calls import ToolInput
from hooks_registry.decisions import ChainDecision


@dataclass(frozen=True, slots=True)
class Reply:
    answer: Literal["approve", "reject", "stop", "expired", "withdrawn"]
    note: str = ""
    """Told to the model."""
    by: str | None = None
    new_input: ToolInput | None = None
    """An approval's edit. It goes through the whole chain again."""
    answers: Mapping[str, str] | None = None
    """To the agent's own questions, by their text."""
    standing: bool = False
    """Whether an earlier approval covered this question."""


Asker = Callable[[ChainDecision], Awaitable[Reply]]
"""Gets the pending decision: `.call` holds the final input, `.asks` who asks and why."""
