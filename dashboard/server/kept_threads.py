"""Serves the requests that a tool call waits for, on threads that keep their connections.

Django's ASGI handler gives each request a new thread and a new database connection, which costs
about as much as storing a decision. The middleware and the views are the same here.
"""

import re
from typing import Any

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.base import BaseHandler
from django.db import connections, reset_queries
from django.http import HttpRequest, HttpResponseBase

from dashboard.server.admission import Application, Receive, Scope, Send
from sessions.agent.remote import wire
from sessions.base.database_threads import DatabaseThreads

_AWAITED = re.compile(rf"{wire.PREFIX}/sessions/[^/]+/records")
_THREADS = 4


class KeptThreads:
    """ASGI middleware that answers `_AWAITED` itself, and passes all else to `inner`."""

    def __init__(self, inner: Application) -> None:
        self._inner, self._threads = inner, DatabaseThreads(_THREADS)
        self._asgi: Any = ASGIHandler()
        self._handler = BaseHandler()
        self._handler.load_middleware()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not _AWAITED.fullmatch(scope["path"]):
            return await self._inner(scope, receive, send)
        try:
            body = await self._asgi.read_body(receive)
        except RequestAborted:
            return None
        with body:
            request, response = self._asgi.create_request(scope, body)
            if request is not None:
                response = await self._threads(self._answer, request)
        await self._asgi.send_response(response, send)
        return None

    def _answer(self, request: HttpRequest) -> HttpResponseBase:
        reset_queries()
        response = self._handler.get_response(request)
        if response.status_code >= 500:
            connections.close_all()  # It may be broken. The client's retry gets a new one.
        return response
