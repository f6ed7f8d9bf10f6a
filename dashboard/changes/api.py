from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, ConfigDict, Field

from dashboard.api.files import gives, inert
from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import Username
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import NotFound
from sessions.runs.queries import get_run
from sessions.workspaces.changes import services
from sessions.workspaces.pushes import services as pushes
from sessions.workspaces.pushes.resolving import request_resolution

router = Router(tags=["Changes"])

_BYTES = "application/octet-stream"


class ChangedFile(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    path: str
    status: Literal["added", "changed", "deleted"]
    ignored: bool = Field(description="By git, so it is not in the patch.")
    old_mode: str = Field(description="As git writes it: 100644, 100755, 120000 or empty.")
    mode: str
    binary: bool
    additions: int
    deletions: int
    size: int
    masked: bool = Field(description="Its content or its diff held a stored secret.")


class LeftOut(BaseModel):
    path: str
    reason: str


class Changes(BaseModel):
    recorded_at: datetime
    digest: str = Field(description="SHA-256 of the patch.")
    masked: bool = Field(description="Masking a stored secret altered the patch.")
    complete: bool = Field(description="The patch lacks nothing that git would have counted.")
    problem: str = Field(description="Why the latest comparison failed, or empty.")
    file_count: int = Field(description="Of the files in the patch.")
    additions: int
    deletions: int
    files: list[ChangedFile]
    left_out: list[LeftOut] = Field(description="The weightiest of `left_out_count`.")
    left_out_count: int


class Push(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: UUID
    state: str = Field(description="queued, running, waiting (for approval), succeeded or failed.")
    error: str
    branch: str
    message: str
    digest: str
    override: str = Field(description="An admin's reason to push although `verify` failed.")
    commit: str = Field(description="Empty unless it succeeded.")
    conflicts: list[str] = Field(description="The files that conflict with the branch's commits.")
    pull_request_url: str = Field(description="Its pull request, or the page that opens one.")
    author: Username
    created_at: datetime
    ended_at: datetime | None


@router.get("/runs/{run_id}/diff", openapi_extra=gives("text/x-diff", binary=True))
def download_diff(request: SignedInRequest, run_id: str) -> HttpResponse:
    """A patch that `git apply` takes. Headers: `Hookboard-Masked`, `Hookboard-Complete`."""
    run = get_run(run_id=run_id, viewer=request.user)
    patch, found = services.run_patch(run=run), services.get_changes(run=run)
    marks = {"masked": bool(found and found.masked), "complete": not found or found.complete}
    return inert(patch, f"run-{run.id.hex[:8]}.patch", "text/x-diff", **marks)


@router.get("/runs/{run_id}/changes", response=Changes)
def get_changes(request: SignedInRequest, run_id: str) -> Any:
    """From the run's starting point to the end of its latest attempt."""
    run = get_run(run_id=run_id, viewer=request.user)
    if not (found := services.get_changes(run=run)):
        raise NotFound("No changes are recorded: the run is live, or its agent never started.")
    return {**vars(found), "files": list(services.changed_files(run=run))}


@router.get("/runs/{run_id}/files", response=Page[ChangedFile])
def list_files(request: SignedInRequest, run_id: str, query: Query[Paging]) -> Any:
    """The files that the run made or changed."""
    files = services.made_files(run=get_run(run_id=run_id, viewer=request.user))
    return query.rows(files, ["number"], ChangedFile.model_validate)


@router.get("/runs/{run_id}/files.zip", openapi_extra=gives("application/zip", binary=True))
def download_files(request: SignedInRequest, run_id: str) -> HttpResponse:
    """The files that the run made or changed, zipped."""
    run = get_run(run_id=run_id, viewer=request.user)
    masked = services.made_files(run=run).filter(content_masked=True).exists()
    name = f"run-{run.id.hex[:8]}.zip"
    return inert(services.zip_bytes(run=run), name, "application/zip", masked=masked)


@router.get("/runs/{run_id}/files/{path:path}", openapi_extra=gives(_BYTES, binary=True))
def download_file(request: SignedInRequest, run_id: str, path: str) -> HttpResponse:
    """One file, by a `path` from the list. Of a link, where it points."""
    file = services.get_file(run=get_run(run_id=run_id, viewer=request.user), path=path)
    media_type = file.image_type or _BYTES
    return inert(bytes(file.content), file.name, media_type, masked=file.content_masked)


@router.post("/runs/{run_id}/pushes", response={201: Push}, tags=["Pushes"])
def request_push(request: SignedInRequest, run_id: str, body: pushes.PushRequest) -> Push:
    """A worker pushes the reviewed changes to a branch. The list shows how it ended."""
    push = pushes.request_push(
        run=get_run(run_id=run_id, viewer=request.user), request=body, author=request.user
    )
    return Push.model_validate(push)


@router.get("/runs/{run_id}/pushes", response=Page[Push], tags=["Pushes"])
def list_pushes(request: SignedInRequest, run_id: str, query: Query[Paging]) -> Any:
    """Newest first."""
    found = pushes.list_pushes(run=get_run(run_id=run_id, viewer=request.user))
    return query.rows(found, ["-created_at", "-id"], Push.model_validate)


@router.post("/runs/{run_id}/resolve-conflicts", response={204: None}, tags=["Pushes"])
def resolve_conflicts(request: SignedInRequest, run_id: str) -> HttpResponse:
    """Starts a follow-up in which the agent has the conflicts of the run's latest push."""
    request_resolution(run=get_run(run_id=run_id, viewer=request.user), author=request.user)
    return HttpResponse(status=204)
