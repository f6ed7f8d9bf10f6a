"""Answering with a file, and saying so in the OpenAPI document."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from asgiref.sync import sync_to_async
from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

_CHUNK_CHARACTERS = 64 * 1024
JSON_LINES = "application/x-ndjson"


def _next_chunk(lines: Iterator[str]) -> str:
    chunk = ""
    while len(chunk) < _CHUNK_CHARACTERS and (line := next(lines, "")):
        chunk += line
    return chunk


async def _chunks(lines: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django would read a plain iterator to its end before sending any of it."""
    while chunk := await sync_to_async(_next_chunk)(lines):
        yield chunk


def streamed(lines: Iterator[str], filename: str, media_type: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        _chunks(lines),
        content_type=f"{media_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )


def inert(content: bytes, name: str, media_type: str, **marks: bool) -> HttpResponse:
    """A download whose headers keep a browser from running it as a page of the dashboard."""
    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-store",
        **{f"Hookboard-{mark.title()}": str(value).lower() for mark, value in marks.items()},
    }
    return HttpResponse(content, content_type=media_type, headers=headers)


def gives(media_type: str, *, binary: bool = False) -> dict[str, Any]:
    schema = {"type": "string"} | ({"format": "binary"} if binary else {})
    return {"responses": {200: {"content": {media_type: {"schema": schema}}}}}
