"""Translates between the chain and the SDK's hook protocol, and runs plain SDK callbacks."""

import asyncio
import copy
import inspect
import json
import os
import re
import threading
import weakref
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from hooks_registry.calls import PASS, Answer, Call, Judge, Reaction, Reactor, changed_fields
from hooks_registry.decisions import ChainDecision
from hooks_registry.links import HookFault
from hooks_registry.secrecy.masking import Masker

MAX_EDIT_CHARACTERS = 8_000
Callback = Callable[[Any, str | None, Any], Awaitable[Any]]
"""A plain SDK hook callback: `(input, tool_use_id, context) -> output`."""

# The field that a matcher is compared with, on events that are not about a tool.
_MATCHED_FIELDS = ("tool_name", "source", "trigger", "notification_type", "agent_type", "reason")


def read_call(wire: Mapping[str, Any], tool_use_id: str | None = None, **known: Any) -> Call:
    name, tool_input = wire.get("tool_name"), wire.get("tool_input")
    if not isinstance(name, str) or not isinstance(tool_input, dict):
        raise ValueError("a call needs a tool_name and an object as its tool_input")
    default_cwd = known.pop("cwd", None)
    return Call(
        # The CLI knows the subagent tool under both names.
        tool_name="Agent" if name == "Task" else name,
        tool_input=tool_input,
        cwd=wire.get("cwd") or default_cwd or os.getcwd(),
        tool_use_id=wire.get("tool_use_id") or tool_use_id,
        agent_id=wire.get("agent_id"),
        agent_type=wire.get("agent_type"),
        wire=wire,
        **known,
    )


def read_event_call(wire: Mapping[str, Any], **known: Any) -> Call:
    """The `HookEvent.call` of an event other than PreToolUse."""
    tool, tool_input = wire.get("tool_name") or "", wire.get("tool_input") or {}
    return read_call({**wire, "tool_name": tool, "tool_input": tool_input}, **known)


def write_call(call: Call) -> dict[str, Any]:
    wire = {
        "session_id": "",
        "transcript_path": "",
        "permission_mode": "default",
        **call.wire,
        "hook_event_name": "PreToolUse",
        "tool_name": call.tool_name,
        "tool_input": call.tool_input,
        "tool_use_id": call.tool_use_id or "",
        "cwd": call.cwd,
    }
    if call.agent_id is not None:
        wire |= {"agent_id": call.agent_id, "agent_type": call.agent_type or ""}
    return wire


def write_decision(decision: ChainDecision, *, approve: bool) -> dict[str, Any]:
    """`approve` makes an allow explicit, which spares the call the CLI's own prompt."""
    specific: dict[str, Any] = {}
    if decision.verdict != "allow":
        verdict = "ask" if decision.verdict == "ask" else "deny"
        specific |= {"permissionDecision": verdict, "permissionDecisionReason": decision.reason}
    elif approve:
        specific["permissionDecision"] = "allow"
    if decision.verdict in ("allow", "ask") and decision.rewritten:
        specific["updatedInput"] = decision.call.tool_input
    if decision.context:
        specific["additionalContext"] = decision.context
    output: dict[str, Any] = {}
    if specific:
        output["hookSpecificOutput"] = {"hookEventName": "PreToolUse", **specific}
    if decision.end_turn:
        output |= {"continue_": False, "stopReason": decision.reason}
    return output


class _Strict(BaseModel):
    # A misspelt key could be a denial that was meant, so unknown keys are faults.
    model_config = ConfigDict(extra="forbid", strict=True)


class _Specific(_Strict):
    hookEventName: str | None = None
    permissionDecision: Literal["allow", "deny", "ask"] | None = None
    permissionDecisionReason: str | None = None
    updatedInput: dict[str, Any] | None = None
    additionalContext: str | None = None
    updatedToolOutput: Any = None
    updatedMCPToolOutput: Any = None
    sessionTitle: str | None = None


class _Output(_Strict):
    continue_: bool | None = None
    stopReason: str | None = None
    suppressOutput: bool | None = None
    systemMessage: str | None = None
    decision: Literal["block", "approve"] | None = None
    reason: str | None = None
    hookSpecificOutput: _Specific | None = None


OUTPUT_KEYS = frozenset([*_Output.model_fields, "continue"])
SPECIFIC_KEYS = frozenset(_Specific.model_fields)


def _read_output(output: object, event: str) -> tuple[_Output, _Specific]:
    if not isinstance(output, dict):
        raise HookFault(f"gave a malformed answer ({output!r:.200} where a dict belongs)")
    try:
        # Through JSON, so what is judged is what the CLI gets, and the hook cannot change it later.
        plain = json.loads(json.dumps(output, allow_nan=False))
        if "continue" in plain:
            plain["continue_"] = plain.pop("continue")
        read = _Output.model_validate(plain)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise HookFault(f"gave a malformed answer ({where}: {first['msg']})") from None
    except (TypeError, ValueError) as error:
        raise HookFault(f"gave a malformed answer ({error})") from None
    specific = read.hookSpecificOutput or _Specific()
    if specific.hookEventName not in (None, event):
        raise HookFault(f"gave a malformed answer (it is for {specific.hookEventName})")
    return read, specific


def read_answer(output: object) -> Answer:
    read, specific = _read_output(output, "PreToolUse")
    verdict = specific.permissionDecision or ("allow" if read.decision == "approve" else None)
    if read.decision == "block":
        verdict = "deny"
    end_turn = read.continue_ is False
    return Answer(
        verdict="stop" if verdict == "deny" and end_turn else verdict,
        reason=specific.permissionDecisionReason or read.reason or read.stopReason or "",
        new_input=specific.updatedInput,
        end_turn=end_turn,
        context=specific.additionalContext or "",
        warning=read.systemMessage or "",
    )


def read_reaction(output: object, event: str) -> Reaction:
    read, specific = _read_output(output, event)
    new_output = specific.updatedToolOutput
    return Reaction(
        block=(read.reason or "A hook blocked this.") if read.decision == "block" else None,
        context=specific.additionalContext or "",
        warning=read.systemMessage or "",
        new_output=specific.updatedMCPToolOutput if new_output is None else new_output,
        end_turn=read.continue_ is False,
        stop_reason=read.stopReason or "",
    )


def names_in(matcher: str) -> list[str]:
    """Empty if the matcher is a regex."""
    is_list = re.fullmatch(r"[\w|, -]+", matcher)
    return [name.strip() for name in re.split("[|,]", matcher)] if is_list else []


def matches(matcher: str | None, wire: Mapping[str, Any]) -> bool:
    """Whether an SDK matcher (names joined by `|` or `,`, else a regex) selects this event."""
    subject = next((wire[name] for name in _MATCHED_FIELDS if name in wire), None)
    unmatched = wire.get("hook_event_name") in ("UserPromptSubmit", "Stop")
    if not matcher or matcher == "*" or subject is None or unmatched:
        return True
    names = ["Agent", "Task"] if subject == "Agent" else [subject]
    if listed := names_in(matcher):
        return any(name in names for name in listed)
    return any(re.search(matcher, name) for name in names)


async def invoke(callback: Callback, wire: Mapping[str, Any]) -> object:
    # A copy, so that a callback that edits its input in place changes nothing.
    said: object = callback(copy.deepcopy(dict(wire)), wire.get("tool_use_id"), {"signal": None})
    return await said if inspect.isawaitable(said) else said


def callback_judge(callback: Callback, matcher: str | None = None) -> Judge:
    async def judge(call: Call) -> Answer:
        wire = write_call(call)
        return read_answer(await invoke(callback, wire)) if matches(matcher, wire) else PASS

    return judge


def callback_reactor(callback: Callback, event: str, matcher: str | None = None) -> Reactor:
    async def react(wire: Mapping[str, Any]) -> Reaction:
        if not matches(matcher, wire):
            return Reaction()
        return read_reaction(await invoke(callback, wire), event)

    return react


def edit_notice(decision: ChainDecision, masker: Masker) -> str:
    """Tells the model of a person's edit, since its conversation keeps the original call."""
    if not decision.edited:
        return ""
    final = decision.call.tool_input
    changed = {name: final.get(name) for name in changed_fields(decision.first_input, final)}
    fields = json.dumps(masker.value(changed), ensure_ascii=False)
    if len(fields) > MAX_EDIT_CHARACTERS:
        fields = (
            f"{fields[:MAX_EDIT_CHARACTERS]}… (cut; the changed fields are {', '.join(changed)})"
        )
    outcome = "It runs" if decision.verdict == "allow" else "It was denied"
    return (
        f"A person edited this call's input before approving it. {outcome} with these values in "
        f"place of yours: {fields}"
    )


class OnOwnThread:
    """Runs a callback where it cannot block the session's event loop.

    The callback keeps one event loop for the session, so it can hold connections open.
    """

    def __init__(self, callback: Callable[..., Any]) -> None:
        self.__name__ = getattr(callback, "__name__", type(callback).__name__)
        self._callback = callback
        self._loop = loop = asyncio.new_event_loop()
        threading.Thread(target=_serve, args=[loop], name="hook", daemon=True).start()
        weakref.finalize(self, loop.call_soon_threadsafe, loop.stop)

    async def __call__(self, *arguments: Any) -> Any:
        work = _call(self._callback, arguments)
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


async def _call(callback: Any, arguments: tuple[Any, ...]) -> Any:
    try:
        said = callback(*arguments)
        return await said if inspect.isawaitable(said) else said
    except SystemExit as error:
        raise RuntimeError("it tried to exit") from error
