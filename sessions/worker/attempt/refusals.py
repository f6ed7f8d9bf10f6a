"""Shows each call's result to the session's `Refusals` before that result is stored."""

from dataclasses import replace

import claude_agent_sdk as sdk

from hooks_registry.calls import Call
from hooks_registry.facts.tools import NETWORK_ACCESS
from hooks_registry.protocol.wire import read_call
from hooks_registry.record.records import DecisionRecord
from sessions.options import BuiltSession, chain_matchers


class Refusals:
    def __init__(self, built: BuiltSession) -> None:
        self._review = built.dispatcher.refusals.review
        self._cwd = str(built.options.cwd)
        self._open: dict[str, Call] = {}
        built.dispatcher.reviews_batches = False
        built.options.hooks = chain_matchers(built.dispatcher)

    def decided(self, record: DecisionRecord) -> None:
        if record.tool_name != NETWORK_ACCESS and record.source != "cli":
            self._cwd = record.cwd

    async def note(self, message: sdk.Message) -> None:
        if not isinstance(message, sdk.AssistantMessage | sdk.UserMessage):
            return
        parent = self._open.get(message.parent_tool_use_id or "")
        for block in message.content if isinstance(message.content, list) else []:
            if isinstance(block, sdk.ToolUseBlock):
                wire = {"tool_name": block.name, "tool_input": block.input}
                if parent is not None:
                    wire["agent_id"] = parent.tool_use_id or ""
                    wire["agent_type"] = parent.tool_input.get("subagent_type", "")
                self._open[block.id] = read_call(wire, block.id)
            elif isinstance(block, sdk.ToolResultBlock) and block.tool_use_id in self._open:
                call = replace(self._open.pop(block.tool_use_id), cwd=self._cwd)
                await self._review(call, block.content, failed=bool(block.is_error))
