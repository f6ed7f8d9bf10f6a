"""The Budgets page."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.accounts.people import get_person
from dashboard.accounts.views import problems_of
from dashboard.ui.editing import form_page
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Invalid
from sessions.models.cron import zones
from sessions.runs import budget_settings
from sessions.runs.budget_settings import Defaults, Limit


@form_page
def index(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request)
    typed = {name: request.POST.get(name, "") for name in Defaults.model_fields}
    try:
        budget_settings.set_defaults(defaults=Defaults.parse(typed), author=request.user)
    except Invalid as error:
        return _page(request, typed=typed, problems=problems_of(error))
    messages.success(request, "Saved the default budget.")
    return redirect("budgets")


@require_POST
def personal(request: SignedInRequest, username: str) -> HttpResponse:
    person, typed = get_person(username=username), request.POST.get("daily_usd", "")
    try:
        limit = Limit.parse({"daily_usd": typed}) if typed.strip() else None
    except Invalid as error:
        problem = problems_of(error)["daily_usd"]
        return _page(request, refused={"username": str(person), "typed": typed, "why": problem})
    budget_settings.set_personal_budget(person=person, limit=limit, author=request.user)
    messages.success(request, f"Saved the budget of {person}.")
    return redirect("budgets")


def _page(request: HttpRequest, **refusal: Any) -> HttpResponse:
    context = {"budgets": budget_settings.get_budgets(), "zones": sorted(zones().values())}
    return render(request, "budgets/index.html", context | refusal, status=422 if refusal else 200)
