"""Whether the database and Redis answer."""

from django.conf import settings
from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from dashboard.launcher.redis_server import redis_problem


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
