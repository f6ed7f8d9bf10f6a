"""The loopback server that the CLI's `http` hooks call."""

import asyncio
import hmac
import json
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from http import HTTPStatus
from typing import Any

import uvicorn

Json = dict[str, Any]
Handler = Callable[[Json], Awaitable[Json]]


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Signals are the CLI's, and its last hooks must still be answered.


class Listener:
    """Answers hook events that carry `key`. The CLI blocks on any answer but a good one."""

    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self.key = secrets.token_urlsafe(32)
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/"

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        config = uvicorn.Config(
            self._respond,
            interface="asgi3",
            lifespan="off",
            ws="none",
            # The screen is the CLI's.
            log_config=None,
            log_level="critical",
            # Closing an idle connection could race with the CLI's next call.
            timeout_keep_alive=2**31,
        )
        server = _Server(config)
        task = asyncio.create_task(server.serve([self._socket]))
        try:
            yield
        finally:
            # The CLI has left, so each request that is still open ends as withdrawn.
            await asyncio.gather(*server.server_state.tasks, return_exceptions=True)
            task.cancel()
            self._socket.close()

    async def _respond(self, scope: Json, receive: Any, send: Any) -> None:
        status, answer = HTTPStatus.UNAUTHORIZED, dict[str, Any]()
        given = dict(scope["headers"]).get(b"authorization", b"")
        if hmac.compare_digest(given, f"Bearer {self.key}".encode()):
            status, answer = HTTPStatus.OK, await self._answer(receive)
        body = json.dumps(answer).encode()
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, receive: Any) -> Json:
        body, message = bytearray(), {"more_body": True}
        while message.get("more_body"):
            message = await receive()
            body += message.get("body", b"")
        event = json.loads(body)
        answering = asyncio.ensure_future(self._handler(event))
        if event["hook_event_name"] == "PreToolUse":
            # The CLI hangs up when the person interrupts, and a question is then withdrawn.
            hung_up = asyncio.ensure_future(receive())
            await asyncio.wait([answering, hung_up], return_when=asyncio.FIRST_COMPLETED)
            hung_up.cancel()
            answering.cancel()
        with suppress(asyncio.CancelledError):
            return await answering
        return {"decision": "block", "reason": "The call was interrupted."}
