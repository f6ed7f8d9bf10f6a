from django.http import HttpRequest
from ninja import Router

from dashboard.accounts.people import get_person
from dashboard.api.schemas import PlainText
from dashboard.ui.signed_in import SignedInRequest
from sessions.runs import budget_settings
from sessions.runs.budget_settings import Budgets, Defaults, Limit

router = Router(tags=["Budgets"])


@router.get("/budgets", response=Budgets)
def get_budgets(request: HttpRequest) -> Budgets:
    """The default daily budget, and each person's with what they have spent today."""
    return budget_settings.get_budgets()


@router.put("/budgets", response=Budgets)
def put_default_budget(request: SignedInRequest, body: Defaults) -> Budgets:
    """Sets the daily budget of each person who has none of their own."""
    budget_settings.set_defaults(defaults=body, author=request.user)
    return budget_settings.get_budgets()


@router.put("/budgets/{username}", response=Budgets)
def put_personal_budget(request: SignedInRequest, username: PlainText, body: Limit) -> Budgets:
    """Gives a person a daily budget in place of the default."""
    person = get_person(username=username)
    budget_settings.set_personal_budget(person=person, limit=body, author=request.user)
    return budget_settings.get_budgets()


@router.delete("/budgets/{username}", response={204: None})
def delete_personal_budget(request: SignedInRequest, username: PlainText) -> None:
    """Returns a person to the default."""
    person = get_person(username=username)
    budget_settings.set_personal_budget(person=person, limit=None, author=request.user)
