"""The Launch page, and the tour."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThan
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.specs.chain_picker import ChainPicker, active_hooks
from dashboard.specs.form import MODES
from dashboard.ui.editing import form_page
from dashboard.ui.forms.control import entry
from dashboard.ui.forms.derive import controls_for
from dashboard.ui.forms.form import Form
from dashboard.ui.forms.groups import Group
from dashboard.ui.forms.uploads import attachments_of
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import HookboardError, Invalid
from sessions.base import presence
from sessions.base.encryption import unseal_bytes
from sessions.models import Attachment, Run, Spec
from sessions.runs.launching import Launch, launch_run, refuse_unrunnable
from sessions.runs.tour import launch_tour
from sessions.specs.definition import SpecDefinition

MASK = "[secret:"
MASKED = "A secret in this prompt was masked. Replace or remove each [secret:…] before launching."


class RunAgain(forms.Form):
    again = forms.ModelChoiceField(Run.objects.all())


@form_page
def launch(request: SignedInRequest) -> HttpResponse:
    specs = {spec.name: spec for spec in Spec.objects.active()}
    given = request.POST if request.method == "POST" else request.GET
    link = RunAgain(given)
    earlier = link.cleaned_data["again"] if link.is_valid() else None
    name = given.get("spec", "").strip() or (earlier.spec.name if earlier else "")
    if not name and request.method != "POST":
        name = _usual_spec(request, specs)
    spec = specs[name].definition if name in specs else None
    entries = {"prompt": [spec.prompt if spec else ""], **dict(given.lists()), "spec": [name]}
    if earlier and request.method != "POST":
        entries |= _entries_of(earlier)
    form = Form(_controls(spec), entries=entries)
    is_masked = earlier and MASK in earlier.prompt and MASK in entry(entries, "prompt")
    files = _launch_attachments(earlier) if earlier else []
    ticked = [f for f in files if request.method != "POST" or str(f.pk) in given.getlist("keep")]
    if request.method == "POST":
        with form.catching():
            if is_masked:
                raise Invalid.field("prompt", MASKED)
            kept = [
                {"name": file.name, "content": unseal_bytes(bytes(file.sealed_content))}
                for file in ticked
                if file.is_kept
            ]
            asked = Launch.parse({**form.data(), "attachments": kept + attachments_of(request)})
            page = redirect("run", launch_run(launch=asked, author=request.user).id)
            return page if request.accepts("text/html") else JsonResponse({"url": page.url})
        if not request.accepts("text/html"):
            return JsonResponse({"detail": " ".join(form.problems.values())}, status=form.status)
    context = {
        "form": form,
        "earlier": earlier,
        "kept_files": [(file, file in ticked) for file in files if file.is_kept],
        "gone_files": [file.name for file in files if not file.is_kept],
        "mask_warning": MASKED if is_masked and not form.problems else "",
        "names": list(specs),
        "name": name,
        "spec": spec,
        "mode_note": spec and MODES.get(spec.mode),
        "obstacle": spec and _obstacle(spec),
        "has_worker": bool(presence.live_workers()),
    }
    return render(request, "launch/index.html", context, status=form.status)


@require_POST
def tour(request: SignedInRequest) -> HttpResponse:
    try:
        return redirect("run", launch_tour(author=request.user).id)
    except HookboardError as error:
        messages.error(request, f"The tour cannot start. {error}")
        return redirect("specs")


def _launch_attachments(run: Run) -> list[Any]:
    """Those of its first message. `is_kept` says whether the content is still stored."""
    first = run.messages.order_by("id")[:1]
    files = Attachment.objects.filter(message__in=first).order_by("id").defer("sealed_content")
    return list(files.annotate(is_kept=GreaterThan(Length("sealed_content"), 0)))


def _entries_of(run: Run) -> dict[str, list[str]]:
    first = run.attempts.earliest("number")
    added = [hook for hook in first.chain if hook.tighten_only]
    return {
        "ref": [first.spec.workspace.ref or ""],
        "prompt": [run.prompt],
        "hooks": [hook.definition.name for hook in added],
        "hooks.observe": [hook.definition.name for hook in added if hook.observe],
    }


def _usual_spec(request: SignedInRequest, specs: dict[str, Spec]) -> str:
    """The one that this person last gave to a real model, or else the one last edited."""
    runs = Run.objects.filter(author_id=request.user.pk, scripted=False, spec__archived_at=None)
    last = runs.order_by("-created_at").values_list("spec__name", flat=True).first()
    return last or max(specs, key=lambda name: specs[name].updated_at, default="")


def _controls(spec: SpecDefinition | None) -> Group:
    chain = ChainPicker(
        label="Chain",
        help="Each call passes these from the top. Hooks added here only tighten: their allows "
        "are ignored and their rewrites deny.",
        hooks=active_hooks(),
        locked=spec.hooks if spec else (),
        heading="Added for this run",
        offer="Tick a hook to add it for this run",
    )
    derived = controls_for(Launch)
    typed = {key: control for key, control in derived.controls.items() if key != "attachments"}
    usual = (spec and spec.workspace.ref) or "The default branch"
    return (
        replace(derived, controls=typed)
        .replacing(hooks=chain)
        .adjusting("ref", label="Branch, tag or commit", placeholder=usual)
        .adjusting("prompt", placeholder="What should the agent do?")
    )


def _obstacle(spec: SpecDefinition) -> str:
    try:
        refuse_unrunnable(spec)
    except Invalid as error:
        return " ".join(error.problems.values())
    return ""
