import pytest
from claude_agent_sdk import ClaudeSDKClient
from claude_agent_sdk._internal import message_parser
from claude_agent_sdk._internal.query import Query

from sessions.private_sdk import UnsupportedSdk, find_cli, receive


def test_the_cli_is_the_one_that_comes_with_the_sdk():
    assert find_cli().is_file()
    assert "claude_agent_sdk" in find_cli().parts


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (None, "_query"),
        (Query, "_send_control_request"),
        (Query, "receive_messages"),
        (message_parser, "parse_message"),
    ],
)
async def test_a_private_name_that_is_gone_is_named_before_any_message(monkeypatch, owner, name):
    client = ClaudeSDKClient()
    # Both calls of monkeypatch fail if the installed SDK lacks the name already.
    monkeypatch.setattr(client, "_query", Query(None, is_streaming_mode=True))
    monkeypatch.delattr(owner or client, name)
    with pytest.raises(UnsupportedSdk, match=rf"claude-agent-sdk \d\S+ has no \S+\.{name}, "):
        await anext(receive(client))
