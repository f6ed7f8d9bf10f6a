"""Sign-in for WebSockets, which browsers let any site open with the visitor's cookies."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.sessions import CookieMiddleware, SessionMiddleware
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import DatabaseError
from django.urls import URLPattern
from django.utils import timezone

from dashboard.accounts.access import why_refused
from dashboard.accounts.models import User
from dashboard.accounts.services import bearer_token, live_tokens, use_token
from dashboard.server.admission import Application, Message, Receive, Scope, Send, header, refuse
from dashboard.server.sockets import read

CHECK_SECONDS = 1.0
"""Each socket asks the database, so that closing it needs neither Redis nor the same process."""


def _is_foreign(scope: Scope) -> bool:
    """Whether another site opened the socket. Browsers always send Origin; scripts need not."""
    origin = header(scope, b"origin").lower()
    scheme = "https" if scope.get("scheme") == "wss" else "http"
    own = f"{scheme}://{header(scope, b'host').lower()}"
    return origin not in ("", own, *settings.CSRF_TRUSTED_ORIGINS)


def _route(scope: Scope, routes: Sequence[URLPattern]) -> str:
    path = scope["path"].removeprefix("/")
    return next((str(e.pattern) for e in routes if e.pattern.match(path)), "")


def _session_holds(key: str, user: User) -> bool:
    same = User.objects.filter(
        pk=user.pk, is_active=True, generation=user.generation, password=user.password
    )
    session = Session.objects.filter(session_key=key, expire_date__gt=timezone.now())
    return same.exists() and session.exists()


def _token_holds(token_id: int) -> bool:
    return live_tokens().filter(pk=token_id).exists()


async def _until_lapsed(holds: Callable[[], bool]) -> int:
    """Waits until the sign-in has ended, and returns the WebSocket close code."""
    try:
        await asyncio.sleep(CHECK_SECONDS)
        while await read(holds):
            await asyncio.sleep(CHECK_SECONDS)
    except DatabaseError:
        return 1013  # Try again later.
    return 4401


async def _serve_while(
    holds: Callable[[], bool], inner: Application, scope: Scope, receive: Receive, send: Send
) -> None:
    serving = asyncio.ensure_future(inner(scope, receive, send))
    lapsing = asyncio.ensure_future(_until_lapsed(holds))
    try:
        await asyncio.wait([serving, lapsing], return_when=asyncio.FIRST_COMPLETED)
    finally:
        serving.cancel()
        lapsing.cancel()
        await asyncio.wait([serving, lapsing])
    if not serving.cancelled():
        serving.result()
        return
    closing: Message = {"type": "websocket.close", "code": lapsing.result()}
    with suppress(OSError):  # Gone, or stalled.
        async with asyncio.timeout(CHECK_SECONDS):
            await send(closing)


def signed_in(inner: Application, routes: Sequence[URLPattern]) -> Application:
    """Keeps a socket open only while its person is signed in. They are in scope["user"]."""

    async def admit(scope: Scope, receive: Receive, send: Send) -> None:
        if _is_foreign(scope):
            return await refuse(scope, send, 403, "Another site opened this socket.")
        if (secret := bearer_token(header(scope, b"authorization"))) is not None:
            if not (token := await database_sync_to_async(use_token)(secret)):
                return await refuse(scope, send, 401, "Sign in first.")
            user, holds = token.user, partial(_token_holds, token.pk)
            why = why_refused(user, "WS", _route(scope, routes), token.scope)
        elif isinstance(person := await get_user(scope), User):  # type: ignore[arg-type]
            user, holds = person, partial(_session_holds, scope["session"].session_key, person)
            why = why_refused(user, "WS", _route(scope, routes))
        else:
            return await refuse(scope, send, 401, "Sign in first.")
        if why:
            return await refuse(scope, send, 403, why)
        return await _serve_while(holds, inner, {**scope, "user": user}, receive, send)

    return CookieMiddleware(SessionMiddleware(admit))
