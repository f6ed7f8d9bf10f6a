"""A webhook receiver on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

SECRET = "a-signing-secret-for-tests"


@contextmanager
def receiving():
    """`answers` holds a (status, headers) or "hang" for each coming request; then it is 200."""
    got, answers, over = [], [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            got.append(SimpleNamespace(headers=self.headers, body=body, json=json.loads(body)))
            answer = answers.pop(0) if answers else (200, {})
            if answer == "hang":
                over.wait(30)
                return
            self.send_response(answer[0])
            for name, value in answer[1].items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/private-path"
        try:
            yield SimpleNamespace(url=url, got=got, answers=answers)
        finally:
            over.set()
            server.shutdown()
