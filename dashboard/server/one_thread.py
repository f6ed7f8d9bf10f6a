"""Keeping a request's middleware on one thread."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.utils.decorators import sync_only_middleware

Handler = Callable[[HttpRequest], HttpResponseBase]


@sync_only_middleware
def in_one_thread(inner: Handler) -> Handler:
    """Listed last, it makes Django run the others as one synchronous call.

    Otherwise each leaves the event loop and comes back, both before and after the view.
    """
    return inner
