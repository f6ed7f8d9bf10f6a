from collections.abc import AsyncIterator, Iterator
from typing import Any

from asgiref.sync import sync_to_async
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header
from ninja import Router

from hooks_registry.errors import NotFound
from sessions.services import downloads
from sessions.services.runs import get_run

router = Router(tags=["Runs"])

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


def attachment(lines: Iterator[str], filename: str, media_type: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        _chunks(lines),
        content_type=f"{media_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )


def gives(media_type: str) -> dict[str, Any]:
    return {"responses": {200: {"content": {media_type: {"schema": {"type": "string"}}}}}}


@router.get("/runs/{run_id}/transcript.jsonl", openapi_extra=gives(JSON_LINES))
def download_transcript(request: HttpRequest, run_id: str) -> StreamingHttpResponse:
    """A line for each call, and for the result of each call that ran."""
    lines = downloads.transcript_lines(run=get_run(run_id=run_id))
    return attachment(lines, "transcript.jsonl", JSON_LINES)


@router.get("/runs/{run_id}/audit.log", openapi_extra=gives("text/plain"))
def download_audit_log(request: HttpRequest, run_id: str) -> StreamingHttpResponse:
    """What the run's `audit_log` hooks wrote."""
    run = get_run(run_id=run_id)
    if not downloads.has_audit_log(run=run):
        raise NotFound("This run has no audit log, as none of its hooks is an audit_log.")
    return attachment(downloads.audit_lines(run=run), "audit.log", "text/plain")
