"""The Schedules pages."""

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from dashboard.ui.editing import (
    based_on,
    confirm_and_delete,
    deleted_meanwhile,
    form_page,
    revision_context,
    save_posted,
)
from dashboard.ui.forms.derive import controls_for
from dashboard.ui.forms.fields import Choice
from dashboard.ui.forms.form import Form
from dashboard.ui.forms.groups import GroupControl
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import HookboardError, Invalid
from sessions.automation.schedules import services
from sessions.automation.schedules.services import ScheduleDefinition, Timing
from sessions.configuration.specs import list_spec_names
from sessions.models.cron import in_words, times

if TYPE_CHECKING:
    from hooks_registry.models import Actor


@require_safe
def index(request: SignedInRequest) -> HttpResponse:
    rows = [
        (
            schedule,
            services.list_firings(schedule=schedule, viewer=request.user)
            .select_related("run")
            .first(),
        )
        for schedule in services.list_schedules(viewer=request.user)
    ]
    return render(request, "schedules/index.html", {"schedules": rows})


@form_page
def create(request: SignedInRequest) -> HttpResponse:
    own_zone = {"time_zone": timezone.get_current_timezone_name()}
    form = Form.of(request, _controls(request.POST.get("spec", ""), viewer=request.user), own_zone)
    if name := save_posted(
        request, form, ScheduleDefinition, services.create_schedule, "Created {}."
    ):
        return redirect("schedule", name)
    return _editor(request, form)


@form_page
def edit(request: SignedInRequest, name: str) -> HttpResponse:
    schedule = services.list_schedules(viewer=request.user).filter(name=name).first()
    if schedule is None and request.method == "POST":
        form = Form.of(request, _controls(request.POST.get("spec", ""), viewer=request.user))
        return _editor(request, deleted_meanwhile(form, name))
    schedule = schedule or services.get_schedule(name=name, viewer=request.user)
    controls = _controls(request.POST.get("spec", schedule.spec), viewer=request.user).adjusting(
        "name", readonly=True
    )
    form = Form.of(request, controls, ScheduleDefinition.of(schedule).model_dump())
    update = partial(services.update_schedule, name=name, based_on=based_on(request))
    if save_posted(request, form, ScheduleDefinition, update, "Saved {}."):
        return redirect("schedule", name)
    past = Paginator(
        services.list_firings(schedule=schedule, viewer=request.user).select_related("run"), 20
    )
    context = revision_context(request, schedule.revision, outdated=form.outdated)
    context |= {"schedule": schedule, "past": past.get_page(request.GET.get("page"))}
    return _editor(request, form, **context)


@require_POST
def switch(request: SignedInRequest, name: str) -> HttpResponse:
    enabled = request.POST.get("enabled") == "true"
    try:
        services.switch_schedule(name=name, enabled=enabled, author=request.user)
    except HookboardError as error:
        messages.error(request, f"{name} is unchanged. {error}")
    else:
        messages.success(request, f"{'Enabled' if enabled else 'Disabled'} {name}.")
    return redirect("schedules")


@form_page
def delete(request: SignedInRequest, name: str) -> HttpResponse:
    get = partial(services.get_schedule, viewer=request.user)
    return confirm_and_delete(request, name, get, services.delete_schedule, "schedules")


@require_safe
def preview(request: HttpRequest) -> HttpResponse:
    return render(request, "schedules/next.html", _next_times(dict(request.GET.lists())))


def _next_times(entries: Any) -> dict[str, Any]:
    given = {name: entries.get(name, [""])[0] for name in Timing.model_fields}
    try:
        timing = Timing.parse(given)
    except Invalid as error:
        return {"problem": given["cron"].strip() and " ".join(error.problems.values())}
    due = list(islice(times(timing.cron, timing.time_zone, timezone.now()), 5))
    return {"in_words": in_words(timing.cron), "zone": timing.time_zone, "times": due}


def _controls(chosen: str, viewer: "Actor") -> GroupControl:
    names = list_spec_names(viewer=viewer)
    options = [("", "Choose a spec, whose hooks and limits apply"), *((n, n) for n in names)]
    if chosen and chosen not in names:
        options.append((chosen, f"{chosen} (deleted)"))
    derived = controls_for(ScheduleDefinition).adjusting("cron", code=True).controls
    first = {"name": derived["name"], "spec": Choice(label="Spec", options=options, required=True)}
    return GroupControl(controls={**first, **derived, **first})


def _editor(request: SignedInRequest, form: Form, **context: Any) -> HttpResponse:
    context |= {"form": form, **_next_times(form.entries)}
    return render(request, "schedules/edit.html", context, status=form.status)
