"""The chain, the built-ins and the hook kinds. Only `models` and `services` need Django."""

from hooks_registry.decisions import ChainDecision
from hooks_registry.protocol.factories import (
    create_file_scope_gate,
    create_plan_gate,
    create_step_gate,
    create_subagent_bash_gate,
    create_subagent_foreground_gate,
    create_subagent_type_gate,
    create_transcript_logger,
)
from hooks_registry.questions import Reply

__all__ = [
    "ChainDecision",
    "Reply",
    "create_file_scope_gate",
    "create_plan_gate",
    "create_step_gate",
    "create_subagent_bash_gate",
    "create_subagent_foreground_gate",
    "create_subagent_type_gate",
    "create_transcript_logger",
]
