"""The Specs pages."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from dashboard.specs.form import sections, spec_controls
from dashboard.tuning.bench import bench_context, draft_data, posted_call, recorded_call_query
from dashboard.ui.editing import based_on, form_page
from dashboard.ui.forms.form import Form
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Conflict, NotFound
from sessions.automation.schedules.services import list_schedules
from sessions.configuration.importing import guard_warnings
from sessions.configuration.ready_specs import ready_guards
from sessions.configuration.specs import (
    create_spec,
    delete_spec,
    duplicate_of,
    find_spec,
    get_spec,
    specs_with_run_counts,
    update_spec,
)
from sessions.review.tuning.services import open_bench, try_call
from sessions.specs.definition import SpecDefinition


@require_safe
def index(request: SignedInRequest) -> HttpResponse:
    specs = specs_with_run_counts(viewer=request.user)
    return render(request, "specs/index.html", {"specs": [(s, s.definition) for s in specs]})


@form_page
def create(request: SignedInRequest, name: str | None = None) -> HttpResponse:
    """With a name, the form starts as a copy of that spec."""
    try:
        if name:
            original = duplicate_of(name=name).model_dump(mode="json")
        else:
            original = {"hooks": ready_guards()}
    except NotFound:
        if request.method != "POST":
            raise
        original = {}
    form = Form.of(request, spec_controls(), original)
    if request.method == "POST":
        with form.catching("name"):
            spec = create_spec(definition=SpecDefinition.parse(form.data()), author=request.user)
            messages.success(request, f"Created {spec.name}.")
            return redirect("spec", spec.name)
    return _editor(request, form, original=name)


@form_page
def edit(request: SignedInRequest, name: str) -> HttpResponse:
    if (spec := find_spec(name=name, viewer=request.user)) is None:
        return _gone_meanwhile(request, name)
    form = Form.of(request, spec_controls(), spec.definition.model_dump(mode="json"))
    seen, outdated = spec.revision, False
    if request.method == "POST":
        stale = based_on(request) != spec.revision
        with form.catching("" if stale else "name"):
            definition = SpecDefinition.parse(form.data())
            if definition.model_dump_json() == spec.definition.model_dump_json():
                messages.success(request, "Nothing changed.")
                return _after_saving(request, name)
            try:
                update_spec(
                    name=name,
                    definition=definition,
                    author=request.user,
                    based_on=based_on(request),
                )
            except Conflict:
                outdated = stale
                raise
            messages.success(request, "Saved. New runs use these settings.")
            return _after_saving(request, definition.name)
        # Only someone who has been told of the newer revision may save over it.
        seen = seen if outdated else based_on(request)
    warnings = guard_warnings(spec=spec)
    return _editor(request, form, spec=spec, based_on=seen, outdated=outdated, warnings=warnings)


@form_page
def delete(request: SignedInRequest, name: str) -> HttpResponse:
    spec = get_spec(name=name)
    if request.method == "POST":
        delete_spec(name=name, author=request.user)
        messages.success(request, f"Deleted {name}.")
        return redirect("specs")
    schedules = list_schedules(viewer=request.user).filter(spec=name).exclude(next_at=None)
    return render(request, "specs/delete.html", {"spec": spec, "schedules": schedules})


@require_POST
def try_draft(request: SignedInRequest) -> HttpResponse:
    """The test bench: the verdict that the unsaved form would give on a call."""
    spec = find_spec(name=request.GET.get("spec", ""), viewer=request.user)
    form = Form.of(request, spec_controls(), spec.body if spec else {})
    context, trial = posted_call(request)
    call, result = context["call"], None
    with form.catching():
        draft = SpecDefinition.parse(draft_data(form))
        bench = open_bench(author=request.user, run_code="run_code" in request.POST)
        if trial:
            result = try_call(bench=bench, trial=trial, spec=draft, later=call.later)
    context |= {"form": form, "result": result, "rows": call.rows(result.steps if result else ())}
    return render(request, "specs/bench_result.html", context)


def _after_saving(request: SignedInRequest, name: str) -> HttpResponse:
    if "then.launch" in request.POST:
        return redirect(f"{reverse('launch')}?spec={name}")
    return redirect(reverse("spec", args=[name]) + recorded_call_query(request))


def _gone_meanwhile(request: SignedInRequest, name: str) -> HttpResponse:
    if request.method != "POST":
        raise Http404
    form = Form.of(request, spec_controls())
    form.problems = {(): f"{name} was deleted or renamed meanwhile. You can create it again."}
    return _editor(request, form)


def _editor(request: SignedInRequest, form: Form, **context: Any) -> HttpResponse:
    context |= {"form": form, "sections": list(sections(form)), **bench_context(request, "spec")}
    return render(request, "specs/edit.html", context, status=form.status)
