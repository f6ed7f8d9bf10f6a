from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from dashboard.api.paging import Page, Paging
from sessions.models import Event
from sessions.runs.launching import get_run

router = Router(tags=["Runs"])


class EventFilter(Paging):
    after: int = Field(0, ge=0, lt=2**31, description="The last `seq` that the client has.")


class RunEvent(BaseModel):
    seq: int = Field(description="From 1, with no gaps.")
    ts: str = Field(json_schema_extra={"format": "date-time"})
    type: str
    data: dict[str, Any]


@router.get("/runs/{run_id}/events", response=Page[RunEvent])
def list_events(request: HttpRequest, run_id: str, query: Query[EventFilter]) -> Any:
    """The same objects as the run's WebSocket sends."""
    events = get_run(run_id=run_id).events.filter(seq__gt=query.after)
    return query.rows(events, ["seq"], Event.frame)
