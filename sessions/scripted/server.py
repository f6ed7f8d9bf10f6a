"""A loopback server that answers the Messages API from a script."""

import contextlib
import json
import secrets
import socket
import socketserver
import threading
from collections.abc import Iterable, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any, Self
from urllib.parse import urlsplit

from sessions.scripted import messages_api
from sessions.scripted.conversations import Conversation, Conversations, ModelReply
from sessions.scripted.script import Step, parse_steps

Steps = Iterable[Step | Mapping[str, Any]]


class ScriptedModel:
    """Serves `steps` while it is open as a context manager.

    With `record=True` it keeps each request, for `requests` and `told`.
    """

    def __init__(
        self, steps: Steps = (), *, values: Mapping[str, str] | None = None, record: bool = False
    ) -> None:
        self._conversations = Conversations(Conversation(parse_steps(steps), values or {}))
        self._requests: list[messages_api.Json] | None = [] if record else None
        # A script can hold secrets, so other local users must not be able to play it.
        self._prefix = f"/{secrets.token_urlsafe(12)}"

    def __enter__(self) -> Self:
        self._server = _Server(self._conversations, self._requests, self._prefix)
        self._thread = threading.Thread(target=self._server.run, name="scripted", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.stop()
        self._thread.join()
        self._server.server_close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_address[1]}{self._prefix}"

    @property
    def env(self) -> dict[str, str]:
        """The variables that point the CLI here and nowhere else."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "scripted-model-needs-no-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def serve(self, prompt: str, steps: Steps, values: Mapping[str, str] | None = None) -> None:
        """Play `steps` to any conversation whose first user message contains `prompt`."""
        self._conversations.add(prompt, Conversation(parse_steps(steps), values or {}))

    @property
    def requests(self) -> list[messages_api.Json]:
        if self._requests is None:
            raise RuntimeError("Requests are kept only by ScriptedModel(record=True).")
        return list(self._requests)

    def told(self, prompt: str | None = None) -> str:
        """Every prompt and tool result sent to the model, or to the conversations with `prompt`."""
        sent = (
            text
            for request in self._requests_with(prompt)
            for message in request["messages"]
            if message["role"] != "assistant"
            for text in messages_api.texts(message["content"])
        )
        return "\n".join(dict.fromkeys(sent))

    def results(self, prompt: str | None = None) -> list[str]:
        """The result of each call as the model got it, in the order of arrival."""
        by_call = {
            block["tool_use_id"]: "\n".join(messages_api.texts([block]))
            for request in self._requests_with(prompt)
            for message in request["messages"]
            for block in messages_api.blocks(message["content"])
            if block["type"] == "tool_result"
        }
        return list(by_call.values())

    def _requests_with(self, prompt: str | None) -> list[messages_api.Json]:
        if prompt is None:
            return self.requests
        return [
            request
            for request in self.requests
            if prompt in "\n".join(messages_api.opening(request))
        ]


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self, conversations: Conversations, requests: list[messages_api.Json] | None, prefix: str
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.conversations = conversations
        self.requests = requests
        self.prefix = prefix
        self.stopping = threading.Event()
        self.connections: set[socket.socket] = set()

    def run(self) -> None:
        # serve_forever polls, which would delay every stop.
        while not self.stopping.is_set():
            self.handle_request()

    def stop(self) -> None:
        self.stopping.set()
        with contextlib.suppress(OSError), socket.socket() as waker:
            waker.connect(self.server_address)
        for connection in self.connections.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            # The CLI hangs up mid-answer when it is interrupted.
            with contextlib.suppress(ConnectionError):
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the run's transcript is the record."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        if path == f"{self.server.prefix}/v1/messages/count_tokens":
            self._send(200, {"input_tokens": len(body) // 4})
        elif path == f"{self.server.prefix}/v1/messages":
            self._answer(json.loads(body))
        else:
            self._send(404, messages_api.error(404))

    def _answer(self, request: messages_api.Json) -> None:
        if self.server.requests is not None:
            self.server.requests.append(request)
        reply = self.server.conversations.reply(request)
        if reply.fault and reply.fault.status:
            self._send(
                reply.fault.status, messages_api.error(reply.fault.status), reply.fault.retry_after
            )
        elif request.get("stream"):
            self._stream(reply)
        elif reply.fault:
            self.close_connection = True
        else:
            self._send(200, reply.message)

    def _send(
        self, status: int, payload: messages_api.Json, retry_after: int | None = None
    ) -> None:
        body = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, reply: ModelReply) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in messages_api.events(reply.message):
            if reply.fault and event["type"] == "content_block_stop":
                self.close_connection = True
                return
            frame = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(frame), frame))
            if reply.pace and "text" in event.get("delta", {}):
                self.server.stopping.wait(reply.pace)
        self.wfile.write(b"0\r\n\r\n")
