"""Showing days and times in the reader's time zone, which static/js/time-zone.js reports."""

from contextlib import suppress

from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.decorators import sync_only_middleware

from dashboard.server.one_thread import Handler
from sessions.models.cron import zones

COOKIE = "hookboard_time_zone"


@sync_only_middleware
def in_readers_zone(inner: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        named = request.COOKIES.get(COOKIE)
        with suppress(TooManyFieldsSent):  # The view refuses it, in JSON for the API.
            named = request.GET.get("time_zone") or named
        with timezone.override(zones().get(named.lower()) if named else None):
            return inner(request)

    return handle
