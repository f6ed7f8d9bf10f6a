"""The only module that uses private names of the Claude Agent SDK, which any release may drop.

It imports the SDK on first use, since that takes a second.
"""

import shutil
from collections.abc import AsyncIterator
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hooks_registry.errors import HookboardError

if TYPE_CHECKING:
    from claude_agent_sdk import ClaudeSDKClient, Message

LIFECYCLE = "command_lifecycle"


class UnsupportedSdk(HookboardError):
    """The installed SDK lacks a private name that Hookboard needs."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"claude-agent-sdk {version('claude-agent-sdk')} has no {name}, which Hookboard needs. "
            "Install the version in Hookboard's uv.lock, or upgrade Hookboard."
        )


def find_cli() -> Path:
    """The SDK's own CLI, or the one on PATH: the SDK's source distribution has none."""
    sdk = find_spec("claude_agent_sdk")
    assert sdk is not None
    bundled = Path(str(sdk.origin)).with_name("_bundled") / "claude"
    return bundled if bundled.exists() else Path(shutil.which("claude") or bundled)


async def request(client: "ClaudeSDKClient", subtype: str, **fields: Any) -> dict[str, Any]:
    """Sends the CLI a control request for which the SDK has no method."""
    return dict(await _query(client)._send_control_request({"subtype": subtype, **fields}))


async def receive(client: "ClaudeSDKClient") -> AsyncIterator["Message"]:
    """Like `receive_messages`, but keeps the frames that say when the CLI takes in a prompt."""
    sdk, parser = import_module("claude_agent_sdk"), "claude_agent_sdk._internal.message_parser"
    try:
        parse_message = import_module(parser).parse_message
    except (ImportError, AttributeError) as error:
        raise UnsupportedSdk(f"{parser}.parse_message") from error
    async for frame in _query(client).receive_messages():
        if frame.get("type") == LIFECYCLE:
            yield sdk.SystemMessage(LIFECYCLE, frame)
        elif (message := parse_message(frame)) is not None:
            yield message


def _query(client: "ClaudeSDKClient") -> Any:
    """Checks every name, so that a run fails at its start: callers of `request` ignore errors."""
    if not hasattr(client, "_query"):
        raise UnsupportedSdk("ClaudeSDKClient._query")
    if client._query is None:
        raise HookboardError("The agent CLI is not connected.")
    for name in ("receive_messages", "_send_control_request"):
        if not hasattr(client._query, name):
            raise UnsupportedSdk(f"Query.{name}")
    return client._query
