from datetime import datetime
from typing import TYPE_CHECKING, Any, Self
from uuid import UUID

from django.http import StreamingHttpResponse
from ninja import Query, Router
from pydantic import BaseModel, ConfigDict, Field

from dashboard.api.files import JSON_LINES, gives, streamed
from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import Username
from dashboard.api.spreadsheets import csv_lines
from dashboard.ui.signed_in import SignedInRequest
from sessions.runs.approvals import answering
from sessions.runs.approvals.history import EntryKind, HistoryFilter, find_history, whole_history
from sessions.runs.approvals.signatures import counts, signer_names
from sessions.runs.queries import get_run

if TYPE_CHECKING:
    from sessions.models import Approval, HistoryEntry

router = Router(tags=["Approvals"])


class ApprovalFilter(Paging):
    run: UUID | None = None


class Ask(BaseModel):
    hook: str | None = Field(description="Null for the spec's `otherwise`, and for the sandbox.")
    version: int | None
    reason: str


class ApproverCount(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    hook: str
    groups: list[str]
    count: int
    signed: list[str] = Field(description="Those whose signatures count at this moment.")
    missing: int
    may_sign: list[str]


class Question(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: UUID
    run_id: UUID
    kind: str = Field(description="call, plan, question, network or push.")
    status: str
    tool_name: str
    tool_input: dict[str, Any] = Field(description="The exact input, secrets masked.")
    tool_use_id: str
    agent_type: str
    cwd: str
    asks: list[Ask]
    created_at: datetime
    deadline: datetime
    answered_by: Username
    answered_at: datetime | None
    note: str
    edited_input: dict[str, Any] | None
    denied_by: str = Field(description="Who denied the call after it was approved, if anyone.")
    approvers: list[ApproverCount] = Field([], description="While it is pending: whom it needs.")
    signers: list[str] = Field([], description="The named approvers who approved it.")

    @classmethod
    def of(cls, approval: "Approval") -> Self:
        progress = counts(approval) if approval.status == "pending" else []
        named = {
            "approvers": list(map(ApproverCount.model_validate, progress)),
            "signers": signer_names(approval),
        }
        return cls.model_validate(approval).model_copy(update=named)


class Standing(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    description: str
    author: Username
    created_at: datetime


class HistoryPaging(HistoryFilter, Paging):
    pass


class Entry(BaseModel):
    id: int
    ts: datetime
    person: str | None = Field(description="Null where nobody answered.")
    answer: EntryKind
    detail: str = Field(description="What a standing approval covers, or the two modes.")
    by_standing: bool = Field(False, description="The person's standing approval answered.")
    note: str = ""
    tool_name: str | None = None
    tool_input: dict[str, Any] | None = Field(None, description="As it was asked about.")
    edited_input: dict[str, Any] | None = Field(None, description="As the person approved it.")
    answers: dict[str, str] | None = Field(description="To the agent's questions.")
    asks: list[Ask] | None = None
    asked_at: datetime | None = None
    approval_id: UUID | None
    spec: str
    run_id: UUID
    scripted: bool
    denied_by: str = Field("", description="Who denied the call after it was approved, if anyone.")
    signers: list[str] | None = Field(None, description="The named approvers who approved it.")

    @classmethod
    def of(cls, entry: "HistoryEntry") -> Self:
        own = ("id", "ts", "answer", "detail", "answers", "approval_id", "run_id")
        fields = {name: getattr(entry, name) for name in own}
        if approval := entry.approval:
            asked = ("note", "tool_name", "tool_input", "edited_input", "asks", "denied_by")
            fields |= {name: getattr(approval, name) for name in asked}
            fields |= {"asked_at": approval.created_at, "by_standing": bool(approval.standing)}
            fields["signers"] = signer_names(approval) or None
        person = str(entry.person) if entry.person else None
        return cls(**fields, person=person, spec=entry.run.spec.name, scripted=entry.run.scripted)


@router.get("/approvals", response=Page[Question])
def list_approvals(request: SignedInRequest, query: Query[ApprovalFilter]) -> Any:
    """The pending ones, oldest first."""
    found = answering.pending_approvals(run_id=query.run, viewer=request.user)
    return query.rows(found, ["created_at", "id"], Question.of)


@router.get("/approvals/{approval_id}", response=Question)
def get_approval(request: SignedInRequest, approval_id: str) -> Question:
    return Question.of(answering.get_approval(approval_id=approval_id, viewer=request.user))


@router.post("/approvals/{approval_id}", response=Question)
def answer_approval(
    request: SignedInRequest, approval_id: str, body: answering.ApprovalAnswer
) -> Question:
    """Someone who may see but not answer it gets 403, and an answer that comes too late 409.

    With named approvers it stays `pending` until enough of them have approved.
    """
    answered = answering.answer_approval(
        approval_id=approval_id,
        answer=body,
        author=request.user,
        by_token=hasattr(request, "api_token"),
    )
    return Question.of(answered)


@router.get("/runs/{run_id}/standing-approvals", response=Page[Standing])
def list_standing_approvals(request: SignedInRequest, run_id: str, query: Query[Paging]) -> Any:
    """Those in force."""
    found = answering.list_standing_approvals(run=get_run(run_id=run_id, viewer=request.user))
    return query.rows(found.select_related("author"), ["id"], Standing.model_validate)


@router.delete("/runs/{run_id}/standing-approvals/{standing_id}", response={204: None})
def revoke_standing_approval(request: SignedInRequest, run_id: str, standing_id: int) -> None:
    run = get_run(run_id=run_id, viewer=request.user)
    answering.revoke_standing_approval(run=run, standing_id=standing_id, author=request.user)


@router.get("/approval-history", response=Page[Entry])
def list_approval_history(request: SignedInRequest, query: Query[HistoryPaging]) -> Any:
    """Answers, expiries, standing approvals and mode switches in any run, newest first."""
    return query.rows(find_history(query=query, viewer=request.user), ["-id"], Entry.of)


@router.get("/approval-history.csv", openapi_extra=gives("text/csv"))
def export_approval_history(
    request: SignedInRequest, query: Query[HistoryFilter]
) -> StreamingHttpResponse:
    rows = (
        Entry.of(entry).model_dump() for entry in whole_history(query=query, viewer=request.user)
    )
    return streamed(csv_lines(list(Entry.model_fields), rows), "approvals.csv", "text/csv")


@router.get("/approval-history.jsonl", openapi_extra=gives(JSON_LINES))
def export_approval_history_jsonl(
    request: SignedInRequest, query: Query[HistoryFilter]
) -> StreamingHttpResponse:
    lines = (
        f"{Entry.of(entry).model_dump_json()}\n"
        for entry in whole_history(query=query, viewer=request.user)
    )
    return streamed(lines, "approvals.jsonl", JSON_LINES)
