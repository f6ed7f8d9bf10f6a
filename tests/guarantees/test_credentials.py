"""An installation with no key, whose API address is a port that these tests hold."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from sessions.scripted import messages_api
from tests.support.stack import accepted
from tests.support.steps import files_in, started

KEY = "not-a-real-key-4f1c9a"
LAUNCH = {"spec": "real", "prompt": "Go."}


@pytest.fixture(scope="module")
def port():
    """Bound but not listening, so connections are refused and no other program can take it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(scope="module")
def stack(start_module_stack, port):
    env = {
        "ANTHROPIC_API_KEY": None,
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
        "CLAUDE_CODE_MAX_RETRIES": 2,
    }
    stack = start_module_stack(env=env)
    accepted(stack.api.post("/specs", json={"name": "real"}))
    return stack


@pytest.fixture
def saved_key(stack):
    accepted(stack.api.put("/secrets/ANTHROPIC_API_KEY", json={"value": KEY}))
    yield
    accepted(stack.api.delete("/secrets/ANTHROPIC_API_KEY"))


@pytest.fixture
def refused_keys(port):
    """The port answers 401, quoting the key as some gateways do. Gives the keys it was sent."""
    keys = []

    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            keys.append(self.headers["X-Api-Key"])
            error = messages_api.error(401)
            error["error"]["message"] = f"Unknown key {keys[-1]}"
            self.send_response(401)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(error).encode())

    class Server(ThreadingHTTPServer):
        allow_reuse_port = True

    with Server(("127.0.0.1", port), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield keys
        server.shutdown()


def test_with_no_credentials_a_real_run_is_refused_before_launch(stack):
    before = stack.items("/runs")
    refused = stack.api.post("/runs", json=LAUNCH)
    assert refused.status_code == 422
    assert "Settings" in refused.text
    assert "ANTHROPIC_API_KEY" in refused.text
    assert stack.items("/runs") == before


def test_the_tour_needs_no_key_and_shows_what_it_promises(stack):
    run = started(stack, stack.api.post("/tour"))
    shown = run.wait("succeeded")
    assert (shown["scripted"], shown["cost_usd"]) == (True, None)
    workspace = Path(shown["workspace"])
    assert files_in(workspace) == {"notes/release.md"}
    denials = [(denial["tool_name"], denial["hook"]) for denial in run.denials()]
    assert denials == [
        ("Write", "file_scope"),
        ("WebFetch", "tour-sites"),
        ("Write", "tour-one-note"),
    ]
    assert any(event["data"]["agent_type"] == "reviewer" for event in run.events("decision"))
    token = (workspace / "notes/release.md").read_text().split()[-1]
    record = str([run.events(), run.transcript()])
    assert token not in record
    assert "[secret:TOUR_TOKEN]" in record


def test_a_wrong_key_shows_its_retries_and_fails_with_the_cause(stack, saved_key, refused_keys):
    run = started(stack, stack.api.post("/runs", json=LAUNCH))
    shown = run.wait("failed")
    assert set(refused_keys) == {KEY}
    assert "401" in shown["error"]
    assert "Settings" in shown["error"]
    assert ["401" in event["data"]["cause"] for event in run.events("retry")] == [True, True]
    assert KEY not in str([shown, run.events(), stack.log])


def test_an_unreachable_api_shows_its_retries_and_fails_with_the_cause(stack, saved_key):
    run = started(stack, stack.api.post("/runs", json=LAUNCH))
    assert "connect" in run.wait("failed")["error"].lower()
    assert [event["data"]["attempt"] for event in run.events("retry")] == [1, 2]
