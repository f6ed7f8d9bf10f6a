from django.http import HttpResponse
from ninja import Query, Router

from dashboard.api.files import gives, inert
from dashboard.api.spreadsheets import csv_lines
from dashboard.ui.signed_in import SignedInRequest
from sessions.review.overview.services import Overview, Period, get_overview

router = Router(tags=["Overview"])


@router.get("/overview", response=Overview)
def overview(request: SignedInRequest, query: Query[Period]) -> Overview:
    """Runs, denials, approval waits and cost over time, and the hooks that never fired."""
    return get_overview(period=query, viewer=request.user)


@router.get("/overview/cost-by-person.csv", openapi_extra=gives("text/csv"))
def cost_by_person_csv(request: SignedInRequest, query: Query[Period]) -> HttpResponse:
    """A row for each person who spent anything in the period, most first."""
    costs = get_overview(period=query, viewer=request.user).cost_by_person
    sheet = "".join(csv_lines(["person", "cost_usd"], (each.model_dump() for each in costs)))
    return inert(sheet.encode(), "cost-by-person.csv", "text/csv; charset=utf-8")
