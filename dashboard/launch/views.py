"""The Launch page, and the tour."""

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.launch.form import entries_of, launch_controls, offered_choices
from dashboard.runs.tags import MODES
from dashboard.runs.views import attachments_of
from dashboard.ui.editing import form_page
from dashboard.ui.forms.control import entry
from dashboard.ui.forms.form import Form
from dashboard.ui.rendering.characters import spelt_out
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Forbidden, HookboardError, Invalid
from sessions.base import presence
from sessions.base.encryption import unseal_bytes
from sessions.configuration.specs import list_specs
from sessions.runs.authority import why_not_launch
from sessions.runs.launching import Launch, refuse_unrunnable
from sessions.runs.queries import find_run, last_launched_spec, launch_attachments
from sessions.runs.tour import launch_tour
from sessions.specs.definition import SpecDefinition
from sessions.workspaces.first_job import offer_issue, save_and_launch

MASK = "[secret:"
MASKED = "A secret in this prompt was masked. Replace or remove each [secret:…] before launching."


@form_page
def launch(request: SignedInRequest) -> HttpResponse:
    specs = {spec.name: spec for spec in list_specs(viewer=request.user)}
    names = [name for name, spec in specs.items() if spec.lets_launch(request.user)]
    given = request.POST if request.method == "POST" else request.GET
    earlier = find_run(run_id=given.get("again", ""), viewer=request.user)
    name = given.get("spec", "").strip() or (earlier.spec.name if earlier else "")
    if not name and request.method != "POST":
        last_edited = max(names, key=lambda name: specs[name].updated_at, default="")
        last = last_launched_spec(author=request.user)
        name = last if last and last in names else last_edited
    refusal = why_not_launch(specs[name], request.user) if name in specs else None
    spec = specs[name].definition if name in specs else None
    entries = {"prompt": [spec.prompt if spec else ""], **dict(given.lists()), "spec": [name]}
    if earlier and request.method != "POST":
        entries |= entries_of(earlier)
    form = Form(launch_controls(spec, request.user, entry(entries, "model")), entries=entries)
    is_masked = earlier and MASK in earlier.prompt and MASK in entry(entries, "prompt")
    files = launch_attachments(run=earlier) if earlier else []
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
            typed = {**form.data(), "attachments": kept + attachments_of(request)}
            token = typed.pop("token")
            asked = Launch.parse(typed)
            run, saved = save_and_launch(launch=asked, token=token, author=request.user)
            if saved:
                messages.success(request, f"Saved {' and '.join(saved)} for next time.")
            page = redirect("run", run.id)
            return page if request.accepts("text/html") else JsonResponse({"url": page.url})
        if not request.accepts("text/html"):
            return JsonResponse({"detail": " ".join(form.problems.values())}, status=form.status)
    context = {
        "form": form,
        "choices": offered_choices(form, spec, request.user),
        "earlier": earlier,
        "kept_files": [(file, file in ticked) for file in files if file.is_kept],
        "gone_files": [file.name for file in files if not file.is_kept],
        "mask_warning": MASKED if is_masked and not form.problems else "",
        "names": [each for each in specs if each in names or each == name],
        "name": name,
        "spec": spec,
        "mode_note": spec and MODES.get(spec.mode),
        "obstacle": spec and _obstacle(spec),
        "refusal": refusal,
        "has_worker": bool(presence.live_workers()),
    }
    return render(request, "launch/index.html", context, status=form.status)


@require_POST
def issue(request: SignedInRequest) -> HttpResponse:
    """The prompt that an issue offers, for the person to read before launching."""
    try:
        typed = {name: request.POST.get(name, "") for name in ("spec", "issue", "url")}
        token = request.POST.get("token", "")
        filled = offer_issue(launch=Launch.parse(typed), token=token, author=request.user)
    except Invalid as error:
        return JsonResponse({"detail": " ".join(error.problems.values())}, status=422)
    except Forbidden as error:
        return JsonResponse({"detail": str(error)}, status=403)
    return JsonResponse({"prompt": spelt_out(filled.prompt), "url": filled.url})


@require_POST
def tour(request: SignedInRequest) -> HttpResponse:
    try:
        return redirect("run", launch_tour(author=request.user).id)
    except HookboardError as error:
        messages.error(request, f"The tour cannot start. {error}")
        return redirect("specs")


def _obstacle(spec: SpecDefinition) -> str:
    try:
        refuse_unrunnable(spec)
    except Invalid as error:
        return " ".join(error.problems.values())
    return ""
