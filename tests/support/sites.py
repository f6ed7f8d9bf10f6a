"""Web sites on loopback, over TLS, since WebFetch upgrades every address to it."""

import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", len(self.server.page))
        self.end_headers()
        self.wfile.write(self.server.page)

    def log_message(self, *arguments):
        pass


@contextmanager
def site(host, page, authority=None):
    """A server with `url`, and `asked`: the paths requested. `authority` is a `trustme.CA`.

    Without one it speaks plain HTTP, and can stand in for a proxy.
    """
    with ThreadingHTTPServer((host, 0), _Page) as server:
        if authority:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert(host).configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if authority else 'http'}://{host}:{server.server_port}"
        server.page, server.asked = page, []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
