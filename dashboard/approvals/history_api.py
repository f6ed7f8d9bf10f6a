from datetime import datetime
from typing import Any, Self
from uuid import UUID

from django.http import HttpRequest, StreamingHttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from dashboard.api.files import JSON_LINES, gives, streamed
from dashboard.api.paging import Page, Paging
from dashboard.api.spreadsheets import csv_lines
from dashboard.approvals.api import Ask
from sessions.models import HistoryEntry
from sessions.runs.approvals.history import HistoryFilter, find_history, whole_history

router = Router(tags=["Approvals"])


class HistoryPaging(HistoryFilter, Paging):
    pass


class Entry(BaseModel):
    id: int
    ts: datetime
    person: str | None = Field(description="Null where nobody answered.")
    answer: HistoryEntry.Answer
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

    @classmethod
    def of(cls, entry: HistoryEntry) -> Self:
        own = ("id", "ts", "answer", "detail", "answers", "approval_id", "run_id")
        fields = {name: getattr(entry, name) for name in own}
        if approval := entry.approval:
            asked = ("note", "tool_name", "tool_input", "edited_input", "asks", "denied_by")
            fields |= {name: getattr(approval, name) for name in asked}
            fields |= {"asked_at": approval.created_at, "by_standing": bool(approval.standing)}
        person = str(entry.person) if entry.person else None
        return cls(**fields, person=person, spec=entry.run.spec.name, scripted=entry.run.scripted)


@router.get("/approval-history", response=Page[Entry])
def list_approval_history(request: HttpRequest, query: Query[HistoryPaging]) -> Any:
    """Answers, expiries, standing approvals and mode switches in any run, newest first."""
    return query.rows(find_history(query=query), ["-id"], Entry.of)


@router.get("/approval-history.csv", openapi_extra=gives("text/csv"))
def export_approval_history(
    request: HttpRequest, query: Query[HistoryFilter]
) -> StreamingHttpResponse:
    rows = (Entry.of(entry).model_dump() for entry in whole_history(query=query))
    return streamed(csv_lines(list(Entry.model_fields), rows), "approvals.csv", "text/csv")


@router.get("/approval-history.jsonl", openapi_extra=gives(JSON_LINES))
def export_approval_history_jsonl(
    request: HttpRequest, query: Query[HistoryFilter]
) -> StreamingHttpResponse:
    lines = (f"{Entry.of(entry).model_dump_json()}\n" for entry in whole_history(query=query))
    return streamed(lines, "approvals.jsonl", JSON_LINES)
