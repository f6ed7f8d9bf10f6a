"""Styles, scripts and fonts, served ahead of Django: a page needs some 25, on every visit."""

from typing import Any, cast
from wsgiref.headers import Headers

from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from servestatic import ServeStaticASGI

from dashboard.server.admission import Application


def _add_headers(headers: Headers, path: str, url: str) -> None:
    headers["X-Content-Type-Options"] = "nosniff"
    headers["Content-Security-Policy"] = "default-src 'none'; frame-ancestors 'none'"


def with_static_files(inner: Application) -> Application:
    # File names carry no hash, so browsers must revalidate to see an upgrade.
    server = ServeStaticASGI(
        inner, max_age=0, allow_all_origins=False, add_headers_function=_add_headers
    )
    for finder in get_finders():
        for storage in cast(Any, finder).storages.values():
            prefix = getattr(storage, "prefix", "")
            server.add_files(storage.location, settings.STATIC_URL + prefix)
    return cast(Application, server)
