from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from dashboard.api.paging import Page, Paging
from dashboard.ui.signed_in import SignedInRequest
from sessions.runs.approvals import answering
from sessions.runs.launching import get_run

router = Router(tags=["Approvals"])

Person = Annotated[str | None, BeforeValidator(lambda user: user and str(user))]


class ApprovalFilter(Paging):
    run: UUID | None = None


class Ask(BaseModel):
    hook: str | None = Field(description="Null for the spec's `otherwise`, and for the sandbox.")
    version: int | None
    reason: str


class Question(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: UUID
    run_id: UUID
    kind: str = Field(description="call, plan, question or network.")
    status: str
    tool_name: str
    tool_input: dict[str, Any] = Field(description="The exact input, secrets masked.")
    tool_use_id: str
    agent_type: str
    cwd: str
    asks: list[Ask]
    created_at: datetime
    deadline: datetime
    answered_by: Person
    answered_at: datetime | None
    note: str
    edited_input: dict[str, Any] | None
    denied_by: str = Field(description="Who denied the call after it was approved, if anyone.")


class Standing(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    description: str
    author: Person
    created_at: datetime


@router.get("/approvals", response=Page[Question])
def list_approvals(request: HttpRequest, query: Query[ApprovalFilter]) -> Any:
    """The pending ones, oldest first."""
    found = answering.pending_approvals().filter(**({"run": query.run} if query.run else {}))
    return query.rows(found, ["created_at", "id"], Question.model_validate)


@router.get("/approvals/{approval_id}", response=Question)
def get_approval(request: HttpRequest, approval_id: str) -> Question:
    return Question.model_validate(answering.get_approval(approval_id=approval_id))


@router.post("/approvals/{approval_id}", response=Question)
def answer_approval(
    request: SignedInRequest, approval_id: str, body: answering.ApprovalAnswer
) -> Question:
    """The first answer wins; a later one gets 409."""
    answered = answering.answer_approval(approval_id=approval_id, answer=body, author=request.user)
    return Question.model_validate(answered)


@router.get("/runs/{run_id}/standing-approvals", response=Page[Standing])
def list_standing_approvals(request: HttpRequest, run_id: str, query: Query[Paging]) -> Any:
    """Those in force."""
    found = get_run(run_id=run_id).standing_approvals.filter(revoked_at=None)
    return query.rows(found.select_related("author"), ["id"], Standing.model_validate)


@router.delete("/runs/{run_id}/standing-approvals/{standing_id}", response={204: None})
def revoke_standing_approval(request: SignedInRequest, run_id: str, standing_id: int) -> None:
    run = get_run(run_id=run_id)
    answering.revoke_standing_approval(run=run, standing_id=standing_id, author=request.user)
