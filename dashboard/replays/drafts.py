"""Replays of an unsaved form. It is sent in the background, so it is not lost."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from dashboard.baseline.views import baseline_controls
from dashboard.hooks.bench import unsaved_examples
from dashboard.hooks.form import hook_controls
from dashboard.specs.form import spec_controls
from dashboard.ui.editing import based_on
from dashboard.ui.forms.form import Form
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Invalid
from hooks_registry.registry.catalogue import kinds
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.hooks import find_hook
from sessions.configuration.specs import find_spec
from sessions.review.replay.request import ReplayRequest
from sessions.review.replay.services import start_replay
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition


@require_POST
def replay_hook(request: SignedInRequest) -> HttpResponse:
    if (kind := kinds().get(request.POST.get("kind", ""))) is None:
        raise Http404
    hook = find_hook(name=request.POST.get("replay_stored", ""))
    stored = hook.version.body if hook and hook.version.body["kind"] == kind.name else {}
    form = Form.of(request, hook_controls(kind), stored)
    given = {"kind": kind.name, "examples": unsaved_examples(request) or None}

    def draft() -> dict[str, Any]:
        definition = HookDefinition.parse(form.data() | given)
        if hook is None and find_hook(name=definition.name):
            raise Invalid.field("name", f"A hook named {definition.name} already exists.")
        return {"hooks": [definition]}

    return _start(request, form, draft)


@require_POST
def replay_spec(request: SignedInRequest) -> HttpResponse:
    spec = find_spec(name=request.POST.get("replay_stored", ""), viewer=request.user)
    form = Form.of(request, spec_controls(), spec.body if spec else {})
    return _start(request, form, lambda: {"draft_spec": SpecDefinition.parse(form.data())})


@require_POST
def replay_baseline(request: SignedInRequest) -> HttpResponse:
    form = Form.of(request, baseline_controls())
    about = {"spec": None, "opened_on": None, "baseline_revision": based_on(request)}
    return _start(
        request, form, lambda: about | {"baseline": BaselineDefinition.parse(form.data())}
    )


def _start(
    request: SignedInRequest, form: Form, draft: Callable[[], dict[str, Any]]
) -> HttpResponse:
    with form.catching():
        about = {"spec": request.POST.get("replay_spec", ""), "opened_on": _opened_on(request)}
        wanted = ReplayRequest.parse(about | draft())
        replay = start_replay(request=wanted, author=request.user)
        return HttpResponse(headers={"HX-Redirect": reverse("replay", args=[replay.id])})
    return render(request, "replays/refused.html", {"form": form})


def _opened_on(request: HttpRequest) -> dict[str, Any]:
    # A duplicate's form names its original too, but has no revision.
    if "based_on" not in request.POST:
        return {}
    return {"name": request.POST.get("replay_stored"), "number": based_on(request)}
