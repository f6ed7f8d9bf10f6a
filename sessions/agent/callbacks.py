"""SDK callbacks both ways: a program's as links of the chain, and the chain's as matchers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from claude_agent_sdk import HookMatcher
from claude_agent_sdk.types import HookEvent

from hooks_registry.errors import Invalid
from hooks_registry.links import DEFAULT_TIMEOUT, Link
from hooks_registry.protocol.wire import Callback, callback_judge, callback_reactor

ExtraHooks = Mapping[str, Sequence[Callback | HookMatcher]]

# Longer than any question may wait. Each hook in the chain has its own, short timeout.
_CALLBACK_TIMEOUT = 20 * 24 * 3600

_CHAINED_EVENTS = (
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "UserPromptSubmit",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "Notification",
)


def callback_links(hooks: ExtraHooks) -> Iterable[Link]:
    for event, entries in hooks.items():
        if event not in _CHAINED_EVENTS:
            known = ", ".join(_CHAINED_EVENTS)
            raise Invalid.field("hooks", f"The chain has no event {event}. It has: {known}.")
        for entry in entries if isinstance(entries, Iterable) else [entries]:
            matcher = entry if isinstance(entry, HookMatcher) else HookMatcher(hooks=[entry])
            for callback in matcher.hooks:
                name = getattr(callback, "__name__", type(callback).__name__)[:64]
                timeout = matcher.timeout or DEFAULT_TIMEOUT
                if event == "PreToolUse":
                    yield Link(name, callback_judge(callback, matcher.matcher), timeout=timeout)
                else:
                    reactors = {event: callback_reactor(callback, event, matcher.matcher)}
                    yield Link(name, reactors=reactors, timeout=timeout)


def chain_matchers(callbacks: Mapping[str, Callback]) -> dict[HookEvent, list[HookMatcher]]:
    return {
        cast(HookEvent, event): [
            HookMatcher(hooks=[callback], timeout=_CALLBACK_TIMEOUT, on_failure="block")
        ]
        for event, callback in callbacks.items()
    }
