"""Django middleware that belongs to no feature."""

from collections.abc import Callable
from contextlib import suppress

from django.core.exceptions import TooManyFieldsSent
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.decorators import sync_only_middleware
from django.utils.deprecation import MiddlewareMixin

from hooks_registry.errors import Forbidden, NotFound
from sessions.models.cron import zones

Handler = Callable[[HttpRequest], HttpResponseBase]


COOKIE = "hookboard_time_zone"


@sync_only_middleware
def in_readers_zone(inner: Handler) -> Handler:
    """Shows days and times in the reader's time zone, which ui/static/time-zone.js reports."""

    def handle(request: HttpRequest) -> HttpResponseBase:
        named = request.COOKIES.get(COOKIE)
        with suppress(TooManyFieldsSent):  # The view refuses it, in JSON for the API.
            named = request.GET.get("time_zone") or named
        with timezone.override(zones().get(named.lower()) if named else None):
            return inner(request)

    return handle


@sync_only_middleware
def in_one_thread(inner: Handler) -> Handler:
    """Listed last, it makes Django run the others as one synchronous call.

    Otherwise each leaves the event loop and comes back, both before and after the view.
    """
    return inner


class NotFoundMiddleware(MiddlewareMixin):
    """Shows the 404 or 403 page when a view lets `NotFound` or `Forbidden` through."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, NotFound):
            raise Http404 from exception
        if isinstance(exception, Forbidden):
            return render(request, "403.html", {"detail": str(exception)}, status=403)
        return None


def is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/") or request.path_info == "/metrics"
