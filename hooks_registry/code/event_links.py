"""Makes a link of anything that answers in Claude Code's hook protocol."""

import asyncio
import difflib
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from hooks_registry.calls import PASS, Answer, Call, HookEvent, Reaction
from hooks_registry.code.configs import EventHook
from hooks_registry.kind import Surroundings
from hooks_registry.links import HookFault, Link
from hooks_registry.matching.hook_filter import HookFilter
from hooks_registry.protocol.wire import (
    OUTPUT_KEYS,
    SPECIFIC_KEYS,
    matches,
    read_answer,
    read_reaction,
    write_call,
)

MAX_ANSWER_BYTES = 2**20

Exchange = Callable[[Mapping[str, Any]], Awaitable[object]]
"""Gives a hook its input, and returns its output."""

# Time to end what a hook started, before the chain's own limit gives up on it.
_GRACE_SECONDS = 10
_OBJECTIONS = {"deny", "denied", "block", "blocked", "ask", "async"}


class Unjudged(HookFault):
    """A fault that `on_error: warn` does not excuse, since the agent may have caused it."""


def too_large() -> HookFault:
    return HookFault(f"gave an answer of more than {MAX_ANSWER_BYTES // 2**20} MiB")


def named_secrets(config: EventHook, surroundings: Surroundings) -> dict[str, str]:
    if missing := [name for name in config.secrets_used if name not in surroundings.secrets]:
        raise HookFault(f"needs the secret {', '.join(missing)}, which has no value here")
    return {name: surroundings.secrets[name] for name in config.secrets_used}


def event_link(config: EventHook, surroundings: Surroundings, exchange: Exchange) -> Link:
    """A link that calls `exchange` at the hook's event, with its timeout and `on_error`."""
    mask = surroundings.mask
    only_if = HookFilter(config.only_if, surroundings.workspace)

    async def output(wire: Mapping[str, Any]) -> object:
        try:
            async with asyncio.timeout(config.timeout) as limit:
                return await exchange(wire)
        except HookFault as fault:
            raise type(fault)(mask(str(fault))) from None
        except Exception as error:
            if limit.expired():
                raise HookFault(f"gave no answer within {config.timeout:g} s") from None
            raise HookFault(f"failed ({type(error).__name__}: {mask(str(error)):.500})") from error

    def excused(fault: HookFault) -> str:
        if config.on_error == "deny" or isinstance(fault, Unjudged):
            raise fault
        return f"It {fault}. It is set to warn, so the run went on."

    async def judge(call: Call) -> Answer:
        wire = write_call(call)
        if not matches(config.matcher, wire) or not only_if.selects(call):
            return PASS
        try:
            answer = read_answer(await output(wire))
        except HookFault as fault:
            warning = excused(fault)
            return Answer(reason=warning, warning=warning, fault=True)
        # Some hooks, such as hookify's, explain a denial only in their systemMessage.
        if answer.verdict in ("deny", "stop") and not answer.reason:
            answer = replace(answer, reason=answer.warning, warning="")
        answer = only_if.narrowed(answer, call)
        return replace(answer, reason=mask(answer.reason), context=mask(answer.context))

    async def react(wire: HookEvent) -> Reaction:
        if not matches(config.matcher, wire) or not only_if.selects(wire.call):
            return Reaction()
        try:
            said = read_reaction(await output(wire), config.event)
        except HookFault as fault:
            return Reaction(warning=excused(fault))
        return replace(said, block=mask(said.block), context=mask(said.context))

    timeout = config.timeout + _GRACE_SECONDS
    if config.event == "PreToolUse":
        return Link(judge=judge, timeout=timeout)
    return Link(reactors={config.event: react}, timeout=timeout, tells_faults=True)


def read_json(text: str) -> dict[str, Any]:
    try:
        output = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise HookFault(f"gave a malformed answer (it is not JSON: {error})") from None
    if not isinstance(output, dict):
        raise HookFault("gave a malformed answer (it is not a JSON object)")
    if isinstance(specific := output.get("hookSpecificOutput"), dict):
        output["hookSpecificOutput"] = _without_extras(specific, SPECIFIC_KEYS)
    return _without_extras(output, OUTPUT_KEYS)


def _without_extras(output: dict[str, Any], known: frozenset[str]) -> dict[str, Any]:
    """Claude Code ignores unknown keys. One that may be an objection stays, and is a fault."""

    def may_object(key: str, value: object) -> bool:
        spelt = re.sub("[_-]", "", key).lower()
        deciding = ["decision", "permissiondecision", "hookspecificoutput", "updatedinput"]
        return bool(
            (spelt in _OBJECTIONS and value)
            or (isinstance(value, str) and value.lower() in _OBJECTIONS)
            or difflib.get_close_matches(spelt, [*deciding, "continue"], cutoff=0.85)
        )

    return {key: value for key, value in output.items() if key in known or may_object(key, value)}
