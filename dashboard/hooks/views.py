"""The Hooks pages."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from dashboard.hooks.bench import unsaved_examples
from dashboard.hooks.form import hook_controls, shelves
from dashboard.tuning.bench import bench_context, recorded_call, recorded_call_query
from dashboard.ui.editing import based_on, form_page
from dashboard.ui.forms.form import Form
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.builtins import BUILT_INS
from hooks_registry.errors import Conflict, HookboardError
from hooks_registry.kind import Kind
from hooks_registry.registry.catalogue import kind_named, kinds
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.registry.schema import Name, Schema
from hooks_registry.registry.starting_points import starting_points
from sessions.configuration.approvers import has_groups, why_too_few
from sessions.configuration.bench import broken_examples
from sessions.configuration.hooks import (
    create_hook,
    delete_hook,
    find_hook,
    get_hook,
    hooks_with_specs,
    list_versions,
    update_hook,
)
from sessions.configuration.specs import attach_hook, list_specs, specs_using
from sessions.review.tuning.rules import rule_like
from sessions.specs.definition import HookUse


class SpecChoice(Schema):
    spec: Name


@require_safe
def index(request: SignedInRequest) -> HttpResponse:
    hooks = [(hook, hook.version.definition) for hook in hooks_with_specs(viewer=request.user)]
    context = {
        "hooks": [(hook, definition, kind_named(definition.kind)) for hook, definition in hooks],
        "shelves": shelves(),
        "built_ins": BUILT_INS,
    }
    return render(request, "hooks/index.html", context)


@require_safe
def choose_kind(request: HttpRequest) -> HttpResponse:
    return render(request, "hooks/choose_kind.html", {"shelves": shelves()})


@form_page
def create(request: SignedInRequest, kind: str) -> HttpResponse:
    start = _starting_point(request, kind)
    initial = start.model_dump(mode="json") if start else _started_rule(request, kind)
    form = Form.of(request, hook_controls(_kind(kind)), initial)
    if request.method == "POST":
        with form.catching("name"):
            given = {"kind": kind, "examples": unsaved_examples(request)}
            definition = HookDefinition.parse(form.data() | given)
            create_hook(definition=definition, author=request.user)
            messages.success(request, f"Created {definition.name}. Now add it to a spec.")
            return redirect(reverse("hook", args=[definition.name]) + recorded_call_query(request))
    return _editor(request, form, kind, start=start)


@form_page
def edit(request: SignedInRequest, name: str) -> HttpResponse:
    if (hook := find_hook(name=name)) is None:
        return _deleted_meanwhile(request, name)
    versions = list(list_versions(hook=hook, viewer=request.user))
    shown = next((v for v in versions if str(v.number) == request.GET.get("version")), hook.version)
    kind = request.POST.get("kind", shown.definition.kind)
    controls = hook_controls(kind_named(kind)).adjusting("name", readonly=True, help="")
    stored = shown.definition.model_dump(mode="json")
    form = Form.of(request, controls, stored if stored["kind"] == kind else {})
    seen, outdated = hook.version.number, False
    context = {
        "hook": hook,
        "versions": versions,
        "shown": shown,
        "specs": specs_using(hook=hook, viewer=request.user),
    }
    context["other_specs"] = list_specs(viewer=request.user).exclude(hooks=hook)
    if request.method == "POST":
        with form.catching():
            definition = HookDefinition.parse({**form.data(), "kind": kind})
            broken = broken_examples(before=hook.definition, after=definition)
            if broken and "insist" not in request.POST:
                seen = based_on(request)
                return _editor(request, form, kind, based_on=seen, broken=broken, **context)
            try:
                saved = update_hook(
                    name=name,
                    definition=definition,
                    author=request.user,
                    based_on=based_on(request),
                ).version.number
            except Conflict:
                outdated = True
                raise
            done = (
                "Nothing changed." if saved == seen else f"Saved version {saved}. New runs use it."
            )
            messages.success(request, done)
            if "then.spec" in request.POST:
                return attach(request, name, prefix="then.")
            return redirect(reverse("hook", args=[name]) + recorded_call_query(request))
        # Only someone who has been told of the newer version may save over it.
        seen = seen if outdated else based_on(request)
    return _editor(request, form, kind, based_on=seen, outdated=outdated, **context)


@require_POST
def attach(request: SignedInRequest, name: str, prefix: str = "") -> HttpResponse:
    """Adds the hook to a spec. `prefix` is set when the fields came with the hook's own form."""
    use = HookUse(name=get_hook(name=name).name, observe=f"{prefix}observe" in request.POST)
    try:
        spec = SpecChoice.parse({"spec": request.POST.get(f"{prefix}spec")}).spec
        attach_hook(spec=spec, use=use, author=request.user)
    except HookboardError as error:
        messages.error(request, f"Not added. {error}")
        return redirect("hook", name)
    does = "observes in" if use.observe else "guards"
    messages.success(request, f"{name} {does} {spec}, for runs launched from now on.")
    return redirect("spec", spec)


@form_page
def delete(request: SignedInRequest, name: str) -> HttpResponse:
    hook, status = get_hook(name=name), 200
    if request.method == "POST":
        try:
            delete_hook(name=name, author=request.user)
        except Conflict:
            status = 409
        else:
            messages.success(request, f"Deleted {name}.")
            return redirect("hooks")
    context = {"hook": hook, "specs": specs_using(hook=hook, viewer=request.user)}
    return render(request, "hooks/delete.html", context, status=status)


def _kind(name: str) -> Kind:
    if name not in kinds():
        raise Http404
    return kinds()[name]


def _starting_point(request: HttpRequest, kind: str) -> HookDefinition | None:
    point = starting_points().get(request.GET.get("start", ""))
    return point.hook if point and point.hook.kind == kind and request.method != "POST" else None


def _started_rule(request: SignedInRequest, kind: str) -> dict[str, Any]:
    """The initial values of a new rule, when Explain links here with a recorded call."""
    if kind != "rule" or (explanation := recorded_call(request)) is None:
        return {}
    return rule_like(
        explanation.trial(), "allow" if request.GET.get("action") == "allow" else "deny"
    )


def _deleted_meanwhile(request: SignedInRequest, name: str) -> HttpResponse:
    kind = request.POST.get("kind", "")
    form = Form.of(request, hook_controls(_kind(kind)))
    form.problems = {(): f"{name} was deleted while you were editing. You can create it again."}
    return _editor(request, form, kind)


def _editor(request: SignedInRequest, form: Form, kind: str, **context: Any) -> HttpResponse:
    context |= {"form": form, "kind": kind_named(kind), "has_groups": has_groups()}
    if shown := context.get("shown"):
        context["approvers_warning"] = why_too_few(shown.definition.approvers)
    context["starts"] = [point for point in starting_points().values() if point.hook.kind == kind]
    name = context["hook"].name if "hook" in context else None
    examples = (start.examples or []) if (start := context.get("start")) else []
    context |= bench_context(request, kind, name, first=next(iter(examples), None))
    given = [example.model_dump_json() for example in examples]
    context["unsaved_examples"] = request.POST.getlist("example") or given
    return render(request, "hooks/edit.html", context, status=form.status)
