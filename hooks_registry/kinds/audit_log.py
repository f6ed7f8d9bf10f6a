"""Keeps a line per finished call, with its time and tool."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from hooks_registry.calls import Reaction
from hooks_registry.facts.tools import ToolNames, selects
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Link
from hooks_registry.record.transcript import RESULT_EVENTS


class AuditLog(Config):
    tools: ToolNames = Field([], description="Names or globs. Leave empty for all tools.")

    def summary(self) -> str:
        return f"Logs every {' or '.join(self.tools) or 'tool'} call that ran, with its time."


def build(config: AuditLog, surroundings: Surroundings) -> Link:
    def react(wire: Mapping[str, Any]) -> Reaction:
        return Reaction(audit=selects(config.tools, wire["tool_name"]))

    return Link(reactors=dict.fromkeys(RESULT_EVENTS, react))


KIND = Kind(
    name="audit_log",
    title="Audit log",
    description="Writes a line for each call that ran. Download the log from the run.",
    config=AuditLog,
    build=build,
)
