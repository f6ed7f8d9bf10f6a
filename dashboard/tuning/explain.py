"""The Explain page: one call's whole chain."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from hooks_registry.errors import NotFound
from hooks_registry.facts.tools import NETWORK_ACCESS
from sessions.review.tuning.explaining import explain


@require_safe
def page(request: HttpRequest, decision_id: int) -> HttpResponse:
    try:
        story = explain(decision_id=decision_id)
    except NotFound:
        raise Http404 from None
    decision = story.decision
    context = {
        "story": story,
        "decision": decision,
        "run": decision.run,
        "by_sandbox": decision.source == "sandbox" or decision.tool_name == NETWORK_ACCESS,
        "ms": sum(step.ms for step in story.steps),
    }
    return render(request, "tuning/explain.html", context)
