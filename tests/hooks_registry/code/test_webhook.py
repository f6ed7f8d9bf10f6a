import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hooks_registry.code.configs import WebhookConfig
from hooks_registry.kind import Surroundings
from hooks_registry.kinds.webhook import build
from tests.support.chain import call, decide

KEY = "hook-key-0123456789"
ANSWERS = {
    "/empty": (204, ""),
    "/deny": (200, '{"decision": "block", "reason": "Policy 7."}'),
    "/rewrite": (200, '{"hookSpecificOutput": {"updatedInput": {"content": "x"}}}'),
    "/moved": (307, ""),
    "/down": (500, "{}"),
    "/page": (200, "<html>"),
    "/large": (200, " " * 2**21),
}


@pytest.fixture(scope="module")
def server():
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.last = (self.path, self.headers, body)
            if self.path not in ANSWERS:
                over.wait()
                return
            status, text = ANSWERS[self.path]
            self.send_response(status)
            self.send_header("Location", "/empty")
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(text.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server
        over.set()
        server.shutdown()


def judged(server, path, workspace, **config):
    typed = WebhookConfig(url=f"http://127.0.0.1:{server.server_port}{path}", **config)
    return decide([build(typed, Surroundings(workspace, {"KEY": KEY}))], call(content=f"a {KEY}"))


def test_secrets_reach_a_webhook_only_in_its_headers(server, tmp_path):
    headers = {"Authorization": "Bearer ${KEY}", "X-Other": "$KEY $HOME"}
    assert judged(server, "/empty", tmp_path, headers=headers).verdict == "allow"
    _, sent, body = server.last
    assert (sent["Authorization"], sent["X-Other"]) == (f"Bearer {KEY}", f"{KEY} $HOME")
    assert body["tool_input"] == {"content": "a [secret:KEY]"}


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("/deny", "Policy 7."),
        ("/rewrite", "secrets masked"),
        ("/moved", "redirects are not followed"),
        ("/down", "HTTP 500"),
        ("/page", "not JSON"),
        ("/large", "more than 1 MiB"),
        ("/silent", "within 2 s"),
    ],
)
def test_an_objection_or_a_fault_denies(server, tmp_path, path, reason):
    decision = judged(server, path, tmp_path, timeout=2)
    assert (decision.verdict, server.last[0]) == ("deny", path)
    assert reason in decision.reason
