from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, ConfigDict, Field

from dashboard.api.paging import Page, Paging
from hooks_registry.calls import Verdict
from hooks_registry.decisions import Source
from hooks_registry.record.records import StepRecord
from sessions.review.denials.denied_calls import DenialFilter, find_denials
from sessions.runs.launching import get_run

router = Router(tags=["Denials"])


class DenialPaging(DenialFilter, Paging):
    pass


class Denial(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    run_id: UUID
    seq: int = Field(description="Of the decision's event.")
    ts: datetime
    verdict: Verdict
    hook: str | None
    version: int | None
    reason: str
    source: Source
    answered_by: str | None
    tool_name: str
    tool_input: dict[str, Any] = Field(description="The final input.")
    first_input: dict[str, Any] | None = Field(description="Null unless it was rewritten.")
    tool_use_id: str | None
    agent_id: str | None = Field(description="Null for the main agent.")
    agent_type: str | None
    steps: list[StepRecord] = Field(description="What each hook said.")


@router.get("/denials", response=Page[Denial])
def list_denials(request: HttpRequest, query: Query[DenialPaging]) -> Any:
    """Decisions that denied or stopped a call, in any run, newest first."""
    return query.rows(find_denials(query=query), ["-id"], Denial.model_validate)


@router.get("/runs/{run_id}/denials", response=Page[Denial])
def list_run_denials(request: HttpRequest, run_id: str, query: Query[DenialPaging]) -> Any:
    """In the order in which they were made."""
    denials = find_denials(query=query, run_id=get_run(run_id=run_id).id)
    return query.rows(denials, ["id"], Denial.model_validate)
