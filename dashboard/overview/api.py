from ninja import Query, Router

from dashboard.ui.signed_in import SignedInRequest
from sessions.review.overview.services import Overview, Period, get_overview

router = Router(tags=["Overview"])


@router.get("/overview", response=Overview)
def overview(request: SignedInRequest, query: Query[Period]) -> Overview:
    """Runs, denials, approval waits and cost over time, and the hooks that never fired."""
    return get_overview(period=query, viewer=request.user)
