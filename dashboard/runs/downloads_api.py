from django.http import HttpRequest, StreamingHttpResponse
from ninja import Router

from dashboard.api.files import JSON_LINES, gives, streamed
from hooks_registry.errors import NotFound
from sessions.record import downloads
from sessions.runs.launching import get_run

router = Router(tags=["Runs"])


@router.get("/runs/{run_id}/transcript.jsonl", openapi_extra=gives(JSON_LINES))
def download_transcript(request: HttpRequest, run_id: str) -> StreamingHttpResponse:
    """A line for each call, and for the result of each call that ran."""
    run = get_run(run_id=run_id)
    if run.decisions_removed:
        raise NotFound("This run's transcript and decisions were removed by retention.")
    return streamed(downloads.transcript_lines(run=run), "transcript.jsonl", JSON_LINES)


@router.get("/runs/{run_id}/audit.log", openapi_extra=gives("text/plain"))
def download_audit_log(request: HttpRequest, run_id: str) -> StreamingHttpResponse:
    """What the run's `audit_log` hooks wrote."""
    run = get_run(run_id=run_id)
    if run.transcript_removed:
        raise NotFound("This run's audit log was removed with its transcript, by retention.")
    if not downloads.has_audit_log(run=run):
        raise NotFound("This run has no audit log, as none of its hooks is an audit_log.")
    return streamed(downloads.audit_lines(run=run), "audit.log", "text/plain")
