"""The chain, the built-ins and the hook kinds. Only `models` and `storing` need Django."""

from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.protocol.factories import (
    create_file_scope_gate,
    create_plan_gate,
    create_step_gate,
    create_subagent_bash_gate,
    create_subagent_foreground_gate,
    create_subagent_type_gate,
    create_transcript_logger,
)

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
