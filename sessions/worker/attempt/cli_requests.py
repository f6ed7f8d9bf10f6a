"""What the CLI can do and tell, but the SDK has no method for."""

from collections.abc import AsyncIterator
from typing import Any

from claude_agent_sdk import ClaudeSDKClient, Message, SystemMessage
from claude_agent_sdk._internal.message_parser import parse_message

LIFECYCLE = "command_lifecycle"


async def request(client: ClaudeSDKClient, subtype: str, **fields: Any) -> dict[str, Any]:
    query: Any = client._query
    return dict(await query._send_control_request({"subtype": subtype, **fields}))


async def receive(client: ClaudeSDKClient) -> AsyncIterator[Message]:
    """As `receive_messages`, which drops the frames that say when a prompt is taken in."""
    query: Any = client._query
    async for frame in query.receive_messages():
        if frame.get("type") == LIFECYCLE:
            yield SystemMessage(LIFECYCLE, frame)
        elif (message := parse_message(frame)) is not None:
            yield message
