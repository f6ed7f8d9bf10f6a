from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Query, Router
from pydantic import BaseModel, Field

from dashboard.api.paging import Page
from dashboard.runs.entries import event_url
from dashboard.ui.signed_in import SignedInRequest
from sessions.review.digest.passages import Kind
from sessions.review.search.services import Hit, Search, search_transcripts

router = Router(tags=["Search"])


class SnippetPiece(BaseModel):
    text: str = Field(description="Plain text, not HTML.")
    match: bool


class SearchHit(BaseModel):
    run_id: UUID
    spec: str
    seq: int
    ts: datetime
    kind: Kind
    tool_name: str | None
    snippet: list[SnippetPiece]
    url: str = Field(description="The path of its card on the run's page.")


class SearchPage(Page[SearchHit]):
    complete: bool = Field(description="False while a backlog of events is being indexed.")


def _shown(hit: Hit) -> dict[str, Any]:
    event = hit.event
    return {
        "run_id": event.run_id,
        "spec": event.run.spec.name,
        "seq": event.seq,
        "ts": event.ts,
        "kind": hit.kind,
        "tool_name": event.data.get("tool_name"),
        "snippet": [piece._asdict() for piece in hit.snippet],
        "url": event_url(event),
    }


@router.get("/search", response=SearchPage)
def search(request: SignedInRequest, query: Query[Search]) -> Any:
    """Prompts, agent text, inputs, reasons and results that hold every word, newest first."""
    hits = search_transcripts(search=query, viewer=request.user)
    following = str(hits.next) if hits.next else None
    return {"items": list(map(_shown, hits.items)), "next": following, "complete": hits.complete}
