"""What the CLI and the sandbox refuse by themselves. No hook fires, yet it belongs on record."""

import re
from dataclasses import replace

import claude_agent_sdk as sdk

from hooks_registry.calls import Call
from hooks_registry.chain import judge
from hooks_registry.decisions import Decision
from hooks_registry.records import DecisionRecord
from hooks_registry.tools import NETWORK_ACCESS
from hooks_registry.wire import read_call
from sessions.options import BuiltSession

_BEFORE_HOOKS = re.compile("No such tool available|InputValidationError|your permission settings")
_AFTER_HOOKS = re.compile(r"Permission to \w+ .* has been denied", re.DOTALL)


class Refusals:
    def __init__(self, built: BuiltSession) -> None:
        self._built = built
        self._cwd = str(built.options.cwd)
        self._open: dict[str, Call] = {}
        self._verdicts: dict[str | None, str] = {}

    def decided(self, record: DecisionRecord) -> None:
        if record.tool_name == NETWORK_ACCESS or record.source == "sandbox":
            return
        self._verdicts[record.tool_use_id] = record.verdict
        if record.source != "cli":
            self._cwd = record.cwd

    async def note(self, message: sdk.Message) -> None:
        """Records a denial for each refusal that `message` reports."""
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
            elif isinstance(block, sdk.ToolResultBlock):
                call = self._open.pop(block.tool_use_id, None)
                if call and block.is_error and isinstance(block.content, str):
                    await self._judge(call, block.content)
                if call and call.tool_name == "Bash" and isinstance(block.content, str):
                    await self._read_violations(call, block.content)
                self._verdicts.pop(block.tool_use_id, None)

    async def _judge(self, call: Call, error: str) -> None:
        guard = self._built.guard
        call = replace(call, cwd=self._cwd, mode=guard.mode)
        said = re.sub("</?tool_use_error>", "", error)[:2000]
        denial = Decision(call, call.tool_input, "deny", f"The agent CLI refused this call. {said}")
        verdict = self._verdicts.get(call.tool_use_id)
        if verdict is None and error.startswith("<tool_use_error>"):
            # The CLI enforces `denied` and the tool lists too; name the guard whose rule it was.
            judged = await judge([link for link in guard.links if link.builtin], call)
            if judged.verdict == "deny" and "InputValidationError" not in error:
                denial = judged
            elif not _BEFORE_HOOKS.search(error):
                return
        elif verdict != "allow" or not _AFTER_HOOKS.match(error):
            return
        await self._built.dispatcher.transcript.decision(replace(denial, source="cli"))

    async def _read_violations(self, call: Call, output: str) -> None:
        report = output.rpartition("<sandbox_violations>")
        lines = report[2].partition("</sandbox_violations>")[0].split("\n") if report[1] else []
        # What the sandbox asked about is on record already.
        refused = [line for line in dict.fromkeys(lines) if line and "(user denied)" not in line]
        if refused:
            call = replace(call, cwd=self._cwd, mode=self._built.guard.mode)
            reason = f"The sandbox refused part of this command: {'; '.join(refused):.2000}"
            denial = Decision(call, call.tool_input, "deny", reason, source="sandbox")
            await self._built.dispatcher.transcript.decision(denial)
