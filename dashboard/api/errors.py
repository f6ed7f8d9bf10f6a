"""One shape for every refusal, and the one handler that gives it."""

import logging
from contextlib import suppress

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.db import OperationalError
from django.http import HttpRequest, JsonResponse
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from hooks_registry.errors import Conflict, Forbidden, HookboardError, Invalid, NotFound
from sessions.agent.remote import wire
from sessions.base.encryption import WrongKey
from sessions.configuration.secrets import current_masker
from sessions.runs.launching import TooManyLaunches

logger = logging.getLogger(__name__)

_STATUSES = {
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    RequestDataTooBig: 413,
    SuspiciousOperation: 400,
}


class Problem(BaseModel):
    field: str = Field(examples=["config.domains"])
    message: str


class Error(BaseModel):
    detail: str
    errors: list[Problem] = Field([], description="With status 422, each wrong field.")


def refusal(
    status: int, detail: str, errors: list[Problem] | None = None, *, masked: bool = True
) -> JsonResponse:
    error = Error(detail=detail, errors=errors or []).model_dump(exclude_defaults=True)
    # A message may quote the input, and the input may be a secret pasted in the wrong place.
    with suppress(WrongKey):
        error = current_masker().value(error) if masked else error
    return JsonResponse(error, status=status)


def handle(request: HttpRequest, error: object) -> JsonResponse:
    if isinstance(error, HttpError) and error.__cause__:
        error = error.__cause__  # django-ninja wraps whatever the body's parser raises.
    # A mask would tell a terminal's token, which can read nothing else, that it guessed a secret.
    masked = not request.path_info.startswith(f"{wire.PREFIX}/")
    if isinstance(error, Invalid):
        problems = [
            Problem(field=".".join(map(str, where)), message=what)
            for where, what in error.problems.items()
        ]
        return refusal(422, str(error), problems, masked=masked)
    if isinstance(error, TooManyLaunches):
        response = refusal(429, str(error))
        response["Retry-After"] = error.retry_after
        return response
    if isinstance(error, HookboardError | SuspiciousOperation):
        statuses = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return refusal(next(statuses, 422), str(error), masked=masked)
    if isinstance(error, OperationalError):
        raise error  # For `server_error`, which also sees those from before the route.
    logger.exception("%s %r failed", request.method, request.path)
    return JsonResponse({"detail": "Hookboard failed. The server's log says why."}, status=500)
