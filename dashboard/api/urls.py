"""The API's routes. Whatever misses them is refused in JSON too."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, path, register_converter, reverse
from django.urls.converters import PathConverter

from dashboard.api.application import api
from dashboard.api.errors import refusal

View = Callable[..., HttpResponseBase]


class AnyPath(PathConverter):
    regex = "(?s:.+)"  # Django's own stops at a line break.


register_converter(AnyPath, "any_path")


def no_such_route(request: HttpRequest, rest: str = "") -> HttpResponseBase:
    slash = " Routes have no trailing slash." if rest.endswith("/") else ""
    return refusal(404, f"There is no such route.{slash} See {reverse('api:openapi-json')}.")


def _naming_its_methods(view: View) -> View:
    @wraps(view)
    def answer(request: HttpRequest, **parameters: Any) -> HttpResponseBase:
        response = view(request, **parameters)
        if response.status_code == 405:
            allowed = ", ".join(sorted(response["Allow"].split(", ")))
            response = refusal(405, f"This route takes {allowed}.")
            response["Allow"] = allowed
        return response

    return answer


_routes, _, app_name = api.urls
for _route in _routes:
    assert isinstance(_route, URLPattern)
    _route.callback = _naming_its_methods(_route.callback)

urlpatterns = [path("", no_such_route), *_routes, path("<any_path:rest>", no_such_route)]
