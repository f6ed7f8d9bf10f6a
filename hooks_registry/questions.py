"""What passes between a guard and whoever answers its questions."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from hooks_registry.calls import ToolInput
from hooks_registry.decisions import Decision


@dataclass(frozen=True, slots=True)
class Reply:
    answer: Literal["approve", "reject", "stop", "expired"]
    note: str = ""
    """Told to the model."""
    by: str | None = None
    new_input: ToolInput | None = None
    """An approval's edit. It goes through the whole chain again."""


Asker = Callable[[Decision], Awaitable[Reply]]
"""Gets the pending decision: `.call` holds the final input, `.asks` who asks and why."""
