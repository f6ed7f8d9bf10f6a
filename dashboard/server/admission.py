"""Refusals made before a request is read: an unknown Host, an oversized body."""

import json
import re
from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from sessions.runs.attachments import LIMITS

MAX_BODY_BYTES = 10 * 2**20
_TAKES_ATTACHMENTS = re.compile(r"/launch|/api/v1/runs|(/api/v1)?/runs/[^/]+/messages?")

Scope = dict[str, Any]
Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[..., Awaitable[None]]


def header(scope: Scope, name: bytes) -> str:
    return ",".join(value.decode("latin-1") for key, value in scope["headers"] if key == name)


async def refuse(scope: Scope, send: Send, status: int, detail: str) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close", "code": 4000 + status})
        return
    if scope["path"].startswith("/api/"):
        kind, body = b"application/json", json.dumps({"detail": detail})
    else:
        kind, body = b"text/plain; charset=utf-8", detail + "\n"
    headers = [(b"content-type", kind)]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body.encode()})


async def no_such_socket(scope: Scope, receive: Receive, send: Send) -> None:
    await refuse(scope, send, 404, "There is no socket at this address.")


class Admission:
    """ASGI middleware that checks the host and the size before Django spools a body to disk."""

    def __init__(self, inner: Application) -> None:
        self.inner = inner

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        domain, _port = split_domain_port(header(scope, b"host"))
        if not domain or not validate_host(domain, settings.ALLOWED_HOSTS):
            detail = "Hookboard does not answer to this name. Add it to HOOKBOARD_ALLOWED_HOSTS."
            return await refuse(scope, send, 400, detail)

        if "\0" in scope["path"]:  # PostgreSQL would refuse even to look for such a name.
            return await refuse(scope, send, 404, "No address holds a NUL byte.")

        attaching = _TAKES_ATTACHMENTS.fullmatch(scope["path"])
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE if attaching else MAX_BODY_BYTES
        too_large = f"A request can be {limit // 2**20} MiB at most."
        if attaching:
            too_large += f" A message takes up to {LIMITS}."
        if (length := header(scope, b"content-length")).isdecimal() and int(length) > limit:
            return await refuse(scope, send, 413, too_large)

        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                await refuse(scope, send, 413, too_large)
                return {"type": "http.disconnect"}
            return message

        return await self.inner(scope, receive_within_limit, send)
