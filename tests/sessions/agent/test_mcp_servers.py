import socket
import subprocess
import sys

import psutil
import pytest

from hooks_registry.errors import Invalid
from sessions.specs.definition import SpecDefinition
from tests.support.agent import MCP_SERVER, call
from tests.support.stack import wait_for

TOKEN = "token-for-the-notes"


@pytest.fixture
def http_url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = psutil.Popen(
        [sys.executable, MCP_SERVER, tmp_path, str(port)], stderr=subprocess.DEVNULL
    )
    try:
        wait_for(server.net_connections, "the MCP server")
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        server.kill()
        server.wait()


def test_servers_get_their_secrets_and_their_calls_take_the_chain(stack, http_url):
    stack.api.put("/secrets/NOTES", json={"value": TOKEN})
    servers = {
        "local": {
            "command": sys.executable,
            "args": [MCP_SERVER, "{workspace}"],
            "env": {"T": "${NOTES}"},
        },
        "remote": {"url": http_url, "headers": {"Authorization": "Bearer ${NOTES}"}},
        "broken": {"command": "no-such-program"},
    }

    def on(name, action):
        match = [{"field": "name", "value": name}]
        return {
            "name": action,
            "kind": "rule",
            "config": {"tools": "mcp__*", "match": match, "action": action},
        }

    steps = [
        call("mcp__local__surroundings"),
        call("mcp__remote__surroundings"),
        *(call("mcp__local__save", name=name) for name in ("no", "yes")),
    ]
    run = stack.launch(steps, {"mcp_servers": servers}, [on("no", "deny"), on("yes", "ask")])
    run.questions()
    processes = psutil.Process(stack.process.pid).children(recursive=True)
    assert not [p for p in processes if p.is_running() and TOKEN in " ".join(p.cmdline())]
    run.answer("approve")
    run.wait("succeeded")

    assert [path.name for path in run.workspace.iterdir()] == ["yes"]
    local, remote = run.results()[:2]
    assert (TOKEN in local, f"Bearer {TOKEN}" in remote) == (True, True)
    assert "ANTHROPIC" not in local
    assert str(run.workspace) not in local
    assert TOKEN not in str(run.events())
    [notice] = run.events("notice")
    assert "broken did not start" in notice["data"]["text"]
    assert "no-such-program" in notice["data"]["text"]


@pytest.mark.parametrize(
    ("name", "server", "message"),
    [
        ("a", {}, "command: .*needs this"),
        ("a", {"command": "x", "args": ["${TOKEN}"]}, "args: Only env and headers"),
        ("a", {"command": "x", "env": {"K": "${ANTHROPIC_API_KEY}"}}, "model's key"),
        ("a", {"url": "https://a.test", "headers": {"K": "${KEY:-}"}}, "headers: Only"),
        ("a", {"url": "https://me:pw@a.test"}, "no user name"),
        ("a", {"url": "https://a.test", "command": "x"}, "has no command"),
        ("a__b", {"command": "x"}, "single underscores"),
        ("hookboard", {"command": "x"}, "own server"),
    ],
)
def test_a_bad_server_is_explained(name, server, message):
    with pytest.raises(Invalid, match=message):
        SpecDefinition.parse({"name": "a", "mcp_servers": {name: server}})
