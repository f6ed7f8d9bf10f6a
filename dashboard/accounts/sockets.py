"""Sign-in for WebSockets, which browsers let any site open with the visitor's cookies."""

from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.sessions import CookieMiddleware, SessionMiddleware
from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser

from dashboard.accounts.services import bearer_token, user_for_token
from dashboard.admission import Application, Receive, Scope, Send, header, refuse


def _is_foreign(scope: Scope) -> bool:
    """Whether another site opened the socket. Browsers always send Origin; scripts need not."""
    origin = header(scope, b"origin").lower()
    scheme = "https" if scope.get("scheme") == "wss" else "http"
    own = f"{scheme}://{header(scope, b'host').lower()}"
    return origin not in ("", own, *settings.CSRF_TRUSTED_ORIGINS)


def signed_in(inner: Application) -> Application:
    """Refuse the handshake unless a person is signed in; `inner` finds them in scope["user"]."""

    async def admit(scope: Scope, receive: Receive, send: Send) -> None:
        if _is_foreign(scope):
            return await refuse(scope, send, 403, "Another site opened this socket.")
        user: AbstractBaseUser | AnonymousUser | None
        if (token := bearer_token(header(scope, b"authorization"))) is not None:
            user = await database_sync_to_async(user_for_token)(token)
        else:
            user = await get_user(scope)  # type: ignore[arg-type]
        if user is None or not user.is_authenticated:
            return await refuse(scope, send, 401, "Sign in first.")
        return await inner({**scope, "user": user}, receive, send)

    return CookieMiddleware(SessionMiddleware(admit))
