from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, ConfigDict, Field

from dashboard.api.paging import Page, Paging
from hooks_registry.calls import Verdict
from hooks_registry.decisions import Source
from hooks_registry.record.records import StepRecord
from sessions.models import Decision
from sessions.services.runs import get_run

router = Router(tags=["Denials"])


class DenialFilter(Paging):
    hook: str = Field("", description="The deciding hook's or built-in's name.")
    tool: str = Field("", description="A tool's name.")
    spec: str = Field("", description="A spec's name.")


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


def _denials(query: DenialFilter) -> QuerySet[Decision]:
    wanted = {"hook": query.hook, "tool_name": query.tool, "run__spec__name": query.spec}
    return Decision.objects.denials().filter(**{key: v for key, v in wanted.items() if v})


@router.get("/denials", response=Page[Denial])
def list_denials(request: HttpRequest, query: Query[DenialFilter]) -> Any:
    """Decisions that denied or stopped a call, in any run, newest first."""
    return query.rows(_denials(query), ["-id"], Denial.model_validate)


@router.get("/runs/{run_id}/denials", response=Page[Denial])
def list_run_denials(request: HttpRequest, run_id: str, query: Query[DenialFilter]) -> Any:
    """In the order in which they were made."""
    denials = _denials(query).filter(run=get_run(run_id=run_id))
    return query.rows(denials, ["id"], Denial.model_validate)
