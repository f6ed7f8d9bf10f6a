from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, ConfigDict, Field

from dashboard.api.paging import Page, Paging
from dashboard.approvals.api import Person
from dashboard.ui.signed_in import SignedInRequest
from sessions.runs.launching import get_run
from sessions.workspaces.pushes import services

router = Router(tags=["Pushes"])


class Push(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: UUID
    state: str = Field(description="queued, running, succeeded or failed.")
    error: str
    branch: str
    message: str
    digest: str
    commit: str = Field(description="Empty unless it succeeded.")
    pull_request_url: str = Field(description="The forge's page for opening one, if known.")
    author: Person
    created_at: datetime
    ended_at: datetime | None


@router.post("/runs/{run_id}/pushes", response={201: Push})
def request_push(request: SignedInRequest, run_id: str, body: services.PushRequest) -> Push:
    """A worker pushes the reviewed changes to a new branch. The list shows how it ended."""
    push = services.request_push(run=get_run(run_id=run_id), request=body, author=request.user)
    return Push.model_validate(push)


@router.get("/runs/{run_id}/pushes", response=Page[Push])
def list_pushes(request: HttpRequest, run_id: str, query: Query[Paging]) -> Any:
    """Newest first."""
    found = services.list_pushes(run=get_run(run_id=run_id))
    return query.rows(found, ["-created_at", "-id"], Push.model_validate)
