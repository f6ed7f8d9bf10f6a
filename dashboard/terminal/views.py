"""The page on which a person lets a machine sign in."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from dashboard.accounts.middleware import forbidden
from dashboard.terminal.logins import TOKEN_LIFETIME, answer_login, waiting_login
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import NotFound


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def device(request: SignedInRequest) -> HttpResponse:
    """The code is only ever typed, so no link can lead to a button that approves."""
    if hasattr(request, "api_token"):
        return forbidden(request, "A token cannot sign a machine in. Sign in with a browser.")
    if request.method != "POST":
        return render(request, "terminal/code.html")
    code, answer = request.POST.get("code", ""), request.POST.get("answer")
    try:
        if answer:
            login = answer_login(code=code, person=request.user, approved=answer == "approve")
            return render(request, "terminal/answered.html", {"login": login})
        login = waiting_login(code=code)
    except NotFound as error:
        return render(request, "terminal/code.html", {"code": code, "problem": error}, status=422)
    elsewhere = login.address != (request.META.get("REMOTE_ADDR") or "")
    context = {"login": login, "elsewhere": elsewhere, "days": TOKEN_LIFETIME.days}
    return render(request, "terminal/confirm.html", context)
