from typing import Any

from ninja import Router
from pydantic import BaseModel

from dashboard.runs.api import RunSummary
from dashboard.ui.signed_in import SignedInRequest
from sessions.runs.queries import run_to_act_on
from sessions.workspaces import review_follow_up
from sessions.workspaces.review_follow_up import ReviewItem, ReviewToSend

router = Router(tags=["Pull requests"])


class OpenReview(BaseModel):
    items: list[ReviewItem]


@router.get("/runs/{run_id}/review", response=OpenReview)
def get_review(request: SignedInRequest, run_id: str) -> Any:
    """The pull request's unresolved comments and failed checks, read from the forge now."""
    return {
        "items": review_follow_up.list_review(run=run_to_act_on(run_id=run_id, author=request.user))
    }


@router.post("/runs/{run_id}/review", response=RunSummary)
def send_review(request: SignedInRequest, run_id: str, body: ReviewToSend) -> RunSummary:
    """Sends the chosen items, or comments of your own, to the agent as one message."""
    run = run_to_act_on(run_id=run_id, author=request.user)
    return RunSummary.of(review_follow_up.send_review(run=run, review=body, author=request.user))
