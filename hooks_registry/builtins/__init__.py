"""The seven guards that every run has, in the order in which they judge."""

from typing import NamedTuple


class BuiltIn(NamedTuple):
    name: str
    title: str
    summary: str


BUILT_INS = (
    BuiltIn("transcript", "Transcript", "Records every call and decision, secrets masked."),
    BuiltIn("file_scope", "File scope", "Keeps file tools inside the spec's folders."),
    BuiltIn("plan", "Plan gate", "In plan mode, lets only reading through."),
    BuiltIn("subagent_type", "Subagent types", "Only the spec's subagents can be started."),
    BuiltIn("subagent_bash", "Tools per agent", "Each agent uses only the tools listed for it."),
    BuiltIn("subagent_foreground", "Subagent foreground", "No subagent runs in the background."),
    BuiltIn("step", "Step gate", "In interactive mode, asks about every call."),
)

RESERVED_NAMES = frozenset(built_in.name for built_in in BUILT_INS)
TERMINAL_BUILT_INS = [one for one in BUILT_INS if one.name in ("transcript", "file_scope", "step")]
"""A person's own Claude Code keeps its tools and subagents, and has a plan mode of its own."""
