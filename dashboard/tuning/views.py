"""The Explain page for one decision, and the page for one version of a hook."""

from typing import TYPE_CHECKING, Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.ui.rendering.diffs import diff, folded
from dashboard.ui.rendering.inputs import InputDisplay
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.facts.tools import NETWORK_ACCESS
from sessions.configuration.files.tidy import as_yaml, tidy
from sessions.configuration.hooks import get_hook, list_versions, runs_of
from sessions.configuration.secrets import current_masker
from sessions.review.tuning.explaining import explain

if TYPE_CHECKING:
    from hooks_registry.models import HookVersion

RUNS_A_PAGE = 50


@require_safe
def explain_decision(request: SignedInRequest, decision_id: int) -> HttpResponse:
    explanation = explain(decision_id=decision_id, viewer=request.user)
    decision = explanation.decision
    context = {
        "explanation": explanation,
        "decision": decision,
        "run": decision.run,
        "by_sandbox": decision.source == "sandbox" or decision.tool_name == NETWORK_ACCESS,
        "ms": sum(step.ms for step in explanation.steps),
    }
    return render(request, "tuning/explain.html", context)


@require_safe
def hook_version(request: SignedInRequest, name: str, number: int) -> HttpResponse:
    hook = get_hook(name=name)
    versions = {
        version.number: version for version in list_versions(hook=hook, viewer=request.user)
    }
    if (shown := versions.get(number)) is None:
        raise Http404
    title = f"Changes from version {number - 1}" if number > 1 else "As it was created"
    diffs = [(title, _changes(versions.get(number - 1, shown), shown))]
    if shown != hook.version:
        diffs.append(("What restoring it would change", _changes(hook.version, shown)))
    runs = Paginator(runs_of(version=shown, viewer=request.user), RUNS_A_PAGE).get_page(
        request.GET.get("page")
    )
    context = {"hook": hook, "shown": shown, "versions": versions.values(), "diffs": diffs}
    return render(request, "tuning/version.html", context | {"runs": runs})


def _changes(before: "HookVersion", after: "HookVersion") -> list[tuple[str, InputDisplay]]:
    """The settings as YAML, and apart from them any code, which YAML may quote as one line."""
    old, new = current_masker().value([tidy(before.definition), tidy(after.definition)])
    old_code, new_code = (
        side["config"].pop("code", "") if side["kind"] == "function" else "" for side in (old, new)
    )
    parts = [("Settings" if old_code or new_code else "", diff(*map(_settings, (old, new))))]
    if code := diff(old_code, new_code):
        parts.insert(0, ("Code", folded(code)))
    return [(label, InputDisplay(style="diff", lines=lines)) for label, lines in parts]


def _settings(hook: dict[str, Any]) -> str:
    return as_yaml({key: value for key, value in hook.items() if value != {}})
