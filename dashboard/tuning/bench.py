"""The test bench beside a hook's or a spec's form. It is sent both forms at every change."""

import json
from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from dashboard.hooks.form import hook_controls
from dashboard.specs.form import spec_controls
from dashboard.tuning.call_form import CallForm
from dashboard.ui.forms.form import Form
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import HookboardError, Invalid, NotFound
from hooks_registry.models import Hook
from hooks_registry.registry.catalogue import kind_named
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.registry.examples import Example, Trial
from sessions.models import Spec
from sessions.review.tuning import services
from sessions.review.tuning.bench_workspace import in_fresh_workspace
from sessions.review.tuning.explaining import Explanation, explain
from sessions.specs.definition import SpecDefinition

_FIRST_TOOLS = {"domain_allowlist": "WebFetch", "protected_paths": "Read", "spec": "Write"}


def carried(request: HttpRequest) -> Explanation | None:
    """The recorded call that the page's address names."""
    with suppress(ValueError, NotFound):
        return explain(decision_id=int(request.GET.get("call", "")))
    return None


def carrying(request: HttpRequest) -> str:
    """The query that keeps that call on the bench after a save."""
    story = carried(request)
    return f"?call={story.decision.pk}" if story else ""


def bench_context(request: HttpRequest, kind: str, hook: str | None = None) -> dict[str, Any]:
    story = carried(request)
    if "call.tool" in request.POST:
        call = CallForm.posted(request)
    elif story:
        call = CallForm.showing(story.trial(hook))
    else:
        call = CallForm.showing(Trial(tool_name=_FIRST_TOOLS.get(kind, "Bash")))
    return {"call": call, "carried": story and story.decision}


def unsaved_examples(request: HttpRequest) -> list[Example]:
    """A hook that is not yet created keeps its examples in its form."""
    return [_example(text) for text in request.POST.getlist("example")]


@require_POST
def of_hook(request: SignedInRequest) -> HttpResponse:
    hook = Hook.objects.active().filter(name=request.GET.get("hook", "")).first()
    kind = kind_named(request.POST.get("kind", ""))
    same_kind = hook and hook.version.definition.kind == kind.name
    form = Form.of(request, hook_controls(kind), hook.version.body if hook and same_kind else {})
    context, trial = _call_of(request)
    draft = None
    with form.catching():
        draft = HookDefinition.parse(_named(form) | {"kind": kind.name})
    examples = (hook.definition.examples or []) if hook else []
    try:
        examples = examples if hook else unsaved_examples(request)
        examples = _changed_examples(request, hook, examples, trial)
        bench = services.open_bench(author=request.user, run_code="run_code" in request.POST)
        drafts = [draft] if draft else []
        with in_fresh_workspace(bench, _spec_of(request, hook), drafts) as (bench, where):
            if draft and trial:
                context["result"] = services.try_call(bench=bench, trial=trial, drafts=drafts)
            tried = bench.try_examples(draft, examples) if draft else []
        context["where"] = where
    except HookboardError as error:
        context["refusal"], tried = str(error), []
    rows = [
        {
            "example": example,
            "json": example.model_dump_json(),
            "entries": json.dumps(CallForm.showing(example).entries),
            "tried": tried[place] if tried else None,
        }
        for place, example in enumerate(examples)
    ]
    context |= {"form": form, "hook": hook, "kind": kind, "examples": rows}
    return render(request, "tuning/hook_result.html", context)


@require_POST
def of_spec(request: SignedInRequest) -> HttpResponse:
    spec = Spec.objects.active().filter(name=request.GET.get("spec", "")).first()
    form = Form.of(request, spec_controls(), spec.body if spec else {})
    context, trial = _call_of(request)
    with form.catching():
        draft = SpecDefinition.parse(_named(form))
        bench = services.open_bench(author=request.user, run_code="run_code" in request.POST)
        if trial:
            context["result"] = services.try_call(bench=bench, trial=trial, spec=draft)
    return render(request, "tuning/spec_result.html", context | {"form": form})


def _spec_of(request: HttpRequest, hook: Hook | None) -> SpecDefinition | None:
    """The spec whose project a command hook is tried in: the call's, or one that uses the hook."""
    if "run_code" not in request.POST:
        return None
    if story := carried(request):
        return story.decision.attempt.spec
    users = [spec.definition for spec in Spec.objects.active().filter(hooks=hook)] if hook else []
    return min(users, key=lambda spec: spec.workspace.source == "empty", default=None)


def _call_of(request: HttpRequest) -> tuple[dict[str, Any], Trial | None]:
    call, trial = CallForm.posted(request), None
    with call.catching():
        trial = call.trial()
    return {"call": call, "trial": trial}, trial


def _named(form: Form) -> dict[str, Any]:
    """A draft can be tried before it has a name."""
    data = form.data()
    return data | {"name": data["name"].strip() or "draft"}


def _changed_examples(
    request: SignedInRequest, hook: Hook | None, examples: list[Example], trial: Trial | None
) -> list[Example]:
    if "add" in request.POST and trial:
        example = Example.parse(trial.model_dump() | {"verdict": request.POST["add"]})
        if hook is None:
            return services.with_example(examples, example)
        hook = services.add_example(name=hook.name, example=example, author=request.user)
    elif "remove" in request.POST:
        key = _example(request.POST["remove"]).key
        if hook is None:
            return [example for example in examples if example.key != key]
        hook = services.remove_example(name=hook.name, key=key, author=request.user)
    return (hook.definition.examples or []) if hook else examples


def _example(text: str) -> Example:
    try:
        return Example.parse(json.loads(text))
    except (ValueError, RecursionError):
        raise Invalid({(): "An example cannot be read. Reload the page."}) from None
