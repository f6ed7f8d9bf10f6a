"""What the pages that edit something have in common."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.http import Http404, HttpRequest
from django.views.decorators.http import require_http_methods

from hooks_registry.errors import NotFound

Found = TypeVar("Found")

form_page = require_http_methods(["GET", "HEAD", "POST"])


def found(get: Callable[..., Found], name: str) -> Found:
    try:
        return get(name=name)
    except NotFound:
        raise Http404 from None


def based_on(request: HttpRequest) -> int:
    """The version that the form was opened on. One that does not say is taken for outdated."""
    try:
        return int(request.POST.get("based_on", ""))
    except ValueError:
        return 0


def revision_context(request: HttpRequest, current: int, *, outdated: bool) -> dict[str, Any]:
    """Only someone who has been told of the newer revision may save over it."""
    seen = based_on(request) if request.method == "POST" and not outdated else current
    return {"based_on": seen, "outdated": outdated}
