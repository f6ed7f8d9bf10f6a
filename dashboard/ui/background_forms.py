"""JSON replies to forms that a script posts, so that an error loses nothing that was typed."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from hooks_registry.errors import Forbidden, HookboardError, Invalid, NotFound


def _in_words(error: Invalid) -> str:
    """Joins the messages. Only keys of the tool input are named, as the form labels those."""
    return " ".join(
        f"{where[1]}: {what}" if len(where) > 1 and where[0] == "tool_input" else what
        for where, what in error.problems.items()
    )


def background_form(view: Callable[..., None]) -> Callable[..., HttpResponse]:
    @require_POST
    @wraps(view)
    def reply(request: HttpRequest, **route: Any) -> HttpResponse:
        try:
            view(request, **route)
        except Invalid as error:
            return JsonResponse({"detail": _in_words(error)}, status=422)
        except HookboardError as error:
            status = {Forbidden: 403, NotFound: 404}.get(type(error), 409)
            return JsonResponse({"detail": str(error)}, status=status)
        return JsonResponse({})

    return reply
