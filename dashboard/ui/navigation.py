"""The context processor for the top bar of every page."""

from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest

from sessions.runs.approvals.inbox import inbox_of

# A label, a URL name, and the first path segments of the pages that belong to it.
_SECTIONS = (
    ("Runs", "runs", ("", "runs")),
    ("Approvals", "approvals", ("approvals",)),
    ("Denials", "denial_groups", ("denials", "decisions")),
    ("Overview", "overview", ("overview",)),
    ("Hooks", "hooks", ("hooks", "baseline", "replays")),
    ("Specs", "specs", ("specs", "schedules", "import")),
    ("Settings", "settings", ("settings",)),
)


def _waiting_count(request: HttpRequest) -> int:
    """An error page may be shown before anyone is known to have signed in."""
    person = getattr(request, "user", None)
    known = person and person.is_authenticated
    return sum(one.mine for one in inbox_of(viewer=person, brief=True)) if person and known else 0


def navigation(request: HttpRequest) -> dict[str, Any]:
    segment = request.path_info.strip("/").partition("/")[0]
    return {
        "navigation": [
            {"label": label, "url_name": url_name, "current": segment in segments}
            for label, url_name, segments in _SECTIONS
        ],
        "csrf_cookie": settings.CSRF_COOKIE_NAME,
        # Called by the template, so a page without the frame makes no query.
        "waiting_count": cache(lambda: _waiting_count(request)),
    }
