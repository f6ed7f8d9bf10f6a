"""The test bench beside a hook's form: the verdict on a call, and the hook's examples."""

import json
import math
import re
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from dashboard.hooks.form import hook_controls
from dashboard.tuning.bench import CallForm, draft_data, posted_call, recorded_call
from dashboard.ui.forms.control import entry
from dashboard.ui.forms.form import Form
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.code.functions.interpreter import code_problems, undefined_names
from hooks_registry.errors import HookboardError, Invalid
from hooks_registry.kinds.function import MAX_CODE
from hooks_registry.registry.catalogue import kind_named
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.registry.examples import Example, Trial
from sessions.configuration.hooks import find_hook
from sessions.configuration.specs import specs_using
from sessions.review.tuning import services
from sessions.review.tuning.bench_workspace import in_fresh_workspace
from sessions.specs.definition import SpecDefinition

if TYPE_CHECKING:
    from hooks_registry.models import Hook

_SECONDS_FOR_EXAMPLES = 3
"""A draft with an endless loop uses up its time on each example, and the next edit would wait."""
_FAILED_LINE = re.compile(r"The hook [^(]*? on line (?P<line>\d+)(?: \((?P<cause>.*)\))?", re.S)


def unsaved_examples(request: HttpRequest) -> list[Example]:
    """A hook that is not yet created keeps its examples in its form."""
    return [_example(text) for text in request.POST.getlist("example")]


@require_POST
def try_draft(request: SignedInRequest) -> HttpResponse:
    hook = find_hook(name=request.GET.get("hook", ""))
    kind = kind_named(request.POST.get("kind", ""))
    same_kind = hook and hook.version.definition.kind == kind.name
    form = Form.of(request, hook_controls(kind), hook.version.body if hook and same_kind else {})
    context, trial = posted_call(request)
    call, draft, result = context["call"], None, None
    with form.catching():
        draft = HookDefinition.parse(draft_data(form) | {"kind": kind.name})
    examples = (hook.definition.examples or []) if hook else []
    try:
        examples = examples if hook else unsaved_examples(request)
        examples = _changed_examples(request, hook, examples, trial)
        bench = services.open_bench(author=request.user, run_code="run_code" in request.POST)
        drafts = [draft] if draft else []
        with in_fresh_workspace(bench, _spec_of(request, hook), drafts) as (bench, where):
            if draft and trial:
                result = services.try_call(
                    bench=bench, trial=trial, drafts=drafts, later=call.later
                )
            seconds = math.inf if bench.runs_code else _SECONDS_FOR_EXAMPLES
            tried = bench.try_examples(draft, examples, seconds) if draft else []
        context["where"] = where
    except HookboardError as error:
        context["refusal"], tried = str(error), []
    rows = [
        {
            "example": example,
            "json": example.model_dump_json(),
            "entries": json.dumps(CallForm.showing(example).entries),
            "tried": tried[place] if place < len(tried) else None,
        }
        for place, example in enumerate(examples)
    ]
    context |= {"form": form, "hook": hook, "kind": kind, "examples": rows, "result": result}
    context["rows"] = call.rows(run := result.steps if result else [])
    if kind.name == "function":
        failures = [played.reason for played in run if played.said == "fault"]
        failures += [one.reason for one in tried if one.said == "fault"]
        context["marks"] = json.dumps(_marks(form, failures))
    return render(request, "hooks/bench_result.html", context)


def _marks(form: Form, failures: list[str]) -> list[dict[str, Any]]:
    """The lines for the editor to mark: those that cannot run, or else the first that failed."""
    code, name = (entry(form.entries, f"config.{key}") for key in ("code", "function"))
    if not code.strip() or len(code) > MAX_CODE:
        return []
    name = name.partition("(")[0].strip()
    if problems := code_problems(code, name) or undefined_names(code, name):
        return [vars(problem) for problem in problems if problem.field == "code"]
    found = filter(None, (_FAILED_LINE.match(failure) for failure in failures))
    return [{"line": int(one["line"]), "message": one["cause"] or one[0]} for one in found][:1]


def _spec_of(request: SignedInRequest, hook: "Hook | None") -> SpecDefinition | None:
    """The spec whose project a command hook is tried in: the call's, or one that uses the hook."""
    if "run_code" not in request.POST:
        return None
    if explanation := recorded_call(request):
        return explanation.decision.attempt.spec
    users = (
        [spec.definition for spec in specs_using(hook=hook, viewer=request.user)] if hook else []
    )
    return min(users, key=lambda spec: spec.workspace.source == "empty", default=None)


def _changed_examples(
    request: SignedInRequest, hook: "Hook | None", examples: list[Example], trial: Trial | None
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
