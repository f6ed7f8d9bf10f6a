"""What a session brings to a person besides the chain's questions: plans, hosts and the like."""

import asyncio
import contextvars
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk

from hooks_registry.builtins.file_scope import WRITING_TOOLS
from hooks_registry.calls import Answer, Call, Reaction, same_input
from hooks_registry.decisions import ChainDecision, ChainStep
from hooks_registry.facts.scope import within
from hooks_registry.facts.tools import ASK_A_PERSON, NETWORK_ACCESS, PRESENT_PLAN
from hooks_registry.guard import Guard
from hooks_registry.links import Link
from hooks_registry.protocol.wire import edit_notice
from hooks_registry.record.transcript import Transcript
from sessions.agent.long_commands import LongCommands
from sessions.agent.network import WebFetches
from sessions.isolation.proxy.addresses import is_local, literal_address
from sessions.specs.mcp import OWN_SERVER


class Supervision:
    """Answers the CLI's permission prompts and the sandbox's requests for unlisted hosts."""

    def __init__(
        self,
        guard: Guard,
        transcript: Transcript,
        commands: LongCommands,
        *,
        workspace: Path,
        private: bool,
        fetches: WebFetches | None,
    ) -> None:
        self._guard = guard
        self._transcript = transcript
        self._commands = commands
        self._workspace = str(workspace)
        self._private = private
        self._fetches = fetches
        self._notes: dict[str | None, str] = {}
        self._session: tuple[asyncio.AbstractEventLoop, contextvars.Context] | None = None

    def note_loop(self) -> None:
        """Called before each tool call, since a session may be built before its loop exists."""
        self._session = asyncio.get_running_loop(), contextvars.copy_context()

    def servers(self, *, plans: bool, commands: bool) -> dict[str, sdk.McpServerConfig]:
        """Hookboard's own server, if the session presents plans or runs commands."""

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

        tools = [present_plan] * plans + [self._commands.await_tool()] * commands
        return {OWN_SERVER: sdk.create_sdk_mcp_server(OWN_SERVER, tools=tools)} if tools else {}

    async def can_use_tool(
        self, tool_name: str, tool_input: dict[str, Any], context: sdk.ToolPermissionContext
    ) -> sdk.PermissionResult:
        """The CLI's own prompt, which comes after the chain or, for a host, without it."""
        call = Call(
            tool_name,
            tool_input,
            self._workspace,
            self._guard.mode,
            context.tool_use_id,
            context.agent_id,
        )
        judged = self._transcript.decisions.get(call.tool_use_id)
        if tool_name == ASK_A_PERSON and judged and judged.answers is not None:
            answers = dict(judged.answers)
            return sdk.PermissionResultAllow(updated_input={**tool_input, "answers": answers})
        if tool_name == NETWORK_ACCESS:
            decision = await self.decide_host(call)
        else:
            decision = await self._decide_prompt(call, context)
        if decision.verdict == "allow":
            return sdk.PermissionResultAllow(updated_input=decision.call.tool_input)
        return sdk.PermissionResultDeny(message=decision.reason)

    async def finish(self, wire: Mapping[str, Any]) -> Reaction:
        """Completes a call's result, and adds what a person said when the CLI asked about it."""
        finished = await self._commands.finish(wire)
        if note := self._notes.pop(wire.get("tool_use_id"), ""):
            finished = replace(finished, context=f"{note}\n{finished.context}".strip())
        return await self._fetches.explain(wire, finished) if self._fetches else finished

    async def _decide_prompt(self, call: Call, context: sdk.ToolPermissionContext) -> ChainDecision:
        """The chain's allow stands, unless the call writes a sensitive file of a person's own."""
        judged = self._transcript.decisions.get(call.tool_use_id)
        if judged is None or not _allows(judged, call):
            reason = f"The agent CLI refused this call. {context.decision_reason or ''}".strip()
            denial = ChainDecision(call, call.tool_input, "deny", reason, source="cli")
            await self._transcript.decision(denial)
            return denial
        call = judged.call
        path = None if judged.source == "person" else self._persons_file(call, context)
        if path is None:
            return judged
        reason = f"This call writes {path}, which can make other programs run code later."
        asker = ChainStep(Link("file_scope", builtin=True), Answer("ask", reason), False, seconds=0)
        decision = await self._guard.resolve_approval(
            ChainDecision(call, call.tool_input, "ask", reason, source="cli", asks=(asker,))
        )
        told = f"{edit_notice(decision, self._transcript.masker)}\n{decision.context}".strip()
        if decision.verdict == "allow" and told:
            self._notes[call.tool_use_id] = told
        elif decision.edited:
            return replace(decision, reason=f"{decision.reason}\n{told}")
        return decision

    def _persons_file(self, call: Call, context: sdk.ToolPermissionContext) -> str | None:
        """The file that the CLI objects to, unless it was made for this run."""
        if call.tool_name not in WRITING_TOOLS:
            return None if self._private or call.tool_name != "Bash" else context.blocked_path
        path: str = call.tool_input[WRITING_TOOLS[call.tool_name]]
        box = call.disk.box

        def is_own(real: str) -> bool:
            return (self._private and within(real, self._workspace)) or bool(box and box.owns(real))

        return None if all(map(is_own, call.real_paths(path))) else path

    async def allows_host(self, host: str) -> bool:
        """For the boxes' proxy, which awaits it on another thread than the session's."""
        if self._session is None or self._session[0].is_closed():
            return False
        loop, context = self._session
        call = Call(NETWORK_ACCESS, {"host": host}, self._workspace, self._guard.mode)
        deciding = context.copy().run(
            asyncio.run_coroutine_threadsafe, self.decide_host(call), loop
        )
        return (await asyncio.wrap_future(deciding)).verdict == "allow"

    async def decide_host(self, call: Call) -> ChainDecision:
        """Decides a command's request to an unlisted host. Timeouts pause while a person does."""
        host = str(call.tool_input.get("host"))
        reason = f"A command wants to reach {host}, which is not among the sandbox's domains."
        if self._guard.mode != "plan" and not _is_local(host):
            question = ChainDecision(call, call.tool_input, "ask", reason, source="sandbox")
            return await self._commands.hosts.track(host, self._guard.resolve_approval(question))
        denial = ChainDecision(call, call.tool_input, "deny", reason, source="sandbox")
        await self._transcript.decision(denial)
        return denial


def _allows(decision: ChainDecision, call: Call) -> bool:
    judged = decision.call
    same = judged.tool_name == call.tool_name and same_input(judged.tool_input, call.tool_input)
    return same and decision.verdict == "allow"


def _is_local(host: str) -> bool:
    """Approving this machine would open the dashboard and Redis, so it is never a question."""
    address = literal_address(host)
    return address is not None and is_local(address)
