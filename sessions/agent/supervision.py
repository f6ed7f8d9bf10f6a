"""What a session brings to a person besides tool calls: its plan, its questions, a new host."""

import ipaddress
import socket
from collections.abc import Mapping
from typing import Any

import claude_agent_sdk as sdk

from hooks_registry.calls import Call
from hooks_registry.decisions import Decision
from hooks_registry.guard import Guard
from hooks_registry.questions import Asker, Reply
from hooks_registry.record.transcript import Transcript
from hooks_registry.tools import ASK_A_PERSON, NETWORK_ACCESS, PRESENT_PLAN
from sessions.specs.mcp import OWN_SERVER


class Supervision:
    def __init__(self, guard: Guard, transcript: Transcript, *, cwd: str) -> None:
        self._guard = guard
        self._transcript = transcript
        self._cwd = cwd
        self._answers: dict[str | None, Mapping[str, str]] = {}
        if guard.ask is not None:
            guard.ask = self._noting(guard.ask)

    def _noting(self, ask: Asker) -> Asker:
        async def ask_and_note(question: Decision) -> Reply:
            reply, call = await ask(question), question.call
            if reply.answer == "approve" and call.tool_name == ASK_A_PERSON:
                self._answers[call.tool_use_id] = reply.answers or {}
            planned = reply.answer == "approve" and call.tool_name == PRESENT_PLAN
            if planned and self._guard.mode == "plan":
                self._guard.mode = "guided"
            return reply

        return ask_and_note

    def servers(self) -> dict[str, sdk.McpServerConfig]:
        @sdk.tool(
            PRESENT_PLAN.rpartition("__")[2],
            "Only in plan mode: show the person your plan, in Markdown, and wait for their answer.",
            {"plan": str},
        )
        async def present_plan(arguments: dict[str, Any]) -> dict[str, Any]:
            # The plan gate has asked by now, and only an approval lets the call get this far.
            planning = self._guard.mode == "plan"
            text = "The run is in plan mode again." if planning else "Go ahead with the plan."
            return {"content": [{"type": "text", "text": text}]}

        return {OWN_SERVER: sdk.create_sdk_mcp_server(OWN_SERVER, tools=[present_plan])}

    async def can_use_tool(
        self, tool_name: str, tool_input: dict[str, Any], context: sdk.ToolPermissionContext
    ) -> sdk.PermissionResult:
        """The CLI's own prompt, which comes after the chain or, for a host, without it."""
        call = Call(
            tool_name,
            tool_input,
            self._cwd,
            self._guard.mode,
            context.tool_use_id,
            context.agent_id,
        )
        if tool_name == ASK_A_PERSON and context.tool_use_id in self._answers:
            answers = dict(self._answers.pop(context.tool_use_id))
            return sdk.PermissionResultAllow(updated_input={**tool_input, "answers": answers})
        if tool_name == NETWORK_ACCESS:
            decision = await self._decide_host(call)
        else:
            reason = f"The agent CLI refused this call. {context.decision_reason or ''}".strip()
            decision = Decision(call, tool_input, "deny", reason, source="cli")
            await self._transcript.decision(decision)
        if decision.verdict == "allow":
            return sdk.PermissionResultAllow()
        return sdk.PermissionResultDeny(message=decision.reason)

    async def _decide_host(self, call: Call) -> Decision:
        host = str(call.tool_input.get("host"))
        reason = f"A command wants to reach {host}, which is not among the sandbox's domains."
        if self._guard.mode != "plan" and not _is_local(host):
            return await self._guard.settle(
                Decision(call, call.tool_input, "ask", reason, source="sandbox")
            )
        denial = Decision(call, call.tool_input, "deny", reason, source="sandbox")
        await self._transcript.decision(denial)
        return denial


def _is_local(host: str) -> bool:
    """Approving this machine would open the dashboard and Redis, so it is never a question."""
    name = host.lower().strip("[]").rstrip(".")
    try:
        # Numbers only, in any spelling, such as 127.1; no name is looked up.
        found = socket.getaddrinfo(name, None, flags=socket.AI_NUMERICHOST)
    except (OSError, ValueError):
        return f".{name}".endswith(".localhost")
    address = ipaddress.ip_address(found[0][4][0])
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified or address.is_link_local
