"""Whether the database and Redis answer."""

import sys

from django.conf import settings
from django.db import Error, OperationalError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from dashboard.server.middleware import is_api
from dashboard.server.redis_ping import redis_problem


def database_problem() -> str | None:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error as error:
        return str(error).partition("\n")[0]
    return None


@never_cache
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    # Anyone may ask, so the answer names no address and no cause.
    problems = {"database": database_problem(), "redis": redis_problem(settings.REDIS_URL)}
    return JsonResponse(
        {part: "down" if problem else "ok" for part, problem in problems.items()},
        status=503 if any(problems.values()) else 200,
    )


def server_error(request: HttpRequest) -> HttpResponse:
    """A database that is away or full is worth another try, so it gives 503."""
    if not isinstance(sys.exception(), OperationalError):
        return defaults.server_error(request)
    detail = "The database is away or cannot be written to. Try again in a moment."
    if is_api(request):
        return JsonResponse({"detail": detail}, status=503)
    # With no request, so that the page makes no query.
    return HttpResponse(render_to_string("503.html", {"detail": detail}), status=503)
