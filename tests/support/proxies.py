"""Both sides of a session's proxy, on loopback: a box's end of it, and a company's proxy."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile


@dataclass
class BoxEnd:
    channel: socket.socket
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def refusals(self):
        """The lines that have arrived by now."""
        with suppress(BlockingIOError):
            return self.channel.recv(65536, socket.MSG_DONTWAIT).decode().splitlines()
        return []


@contextmanager
def box_end(path, kind=b"a"):
    with socket.socket(socket.AF_UNIX) as channel:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            channel.connect(str(path))
            socket.send_fds(channel, [kind], [listener.fileno()])
            port = listener.getsockname()[1]
        yield BoxEnd(channel, port)


class _Relay(socketserver.StreamRequestHandler):
    rbufsize = 0

    def read_head(self):
        return b"".join(takewhile(bytes.strip, self.rfile)).decode()

    def handle(self):
        head = self.read_head()
        self.server.heads.append(head)
        if self.server.port is None:
            self.wfile.write(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", self.server.port)) as onward:
            if head.startswith("CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                onward.sendall(f"{head}\r\n".encode())
            other = {self.request: onward, onward: self.request}
            with suppress(OSError):
                while data := (source := self.ready(other)).recv(65536):
                    other[source].sendall(data)

    def ready(self, sockets):
        # Reading the head may have decrypted the start of the body too.
        buffered = isinstance(self.request, ssl.SSLSocket) and self.request.pending()
        return self.request if buffered else select.select(sockets, [], [])[0][0]


@contextmanager
def company_proxy(port, authority=None):
    """Leads every host to that loopback port, or with None refuses it. `heads` has the requests."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        if authority:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.daemon_threads, server.port, server.heads = True, port, []
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Front(_Relay):
    """Each connection carries one request, so that every request needs a new one."""

    def read_head(self):
        return super().read_head().replace("keep-alive", "close")


@contextmanager
def tls_front(authority):
    """Puts TLS before the loopback server whose `port` it is then given."""
    with company_proxy(None, authority) as server:
        server.RequestHandlerClass, server.url = _Front, f"https://{server.address}"
        yield server
