"""The Baseline page."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from dashboard.specs.chain_picker import ChainPicker, active_hooks
from dashboard.ui.editing import based_on, form_page, revision_context
from dashboard.ui.forms.derive import controls_for
from dashboard.ui.forms.form import Form
from dashboard.ui.forms.groups import GroupControl
from dashboard.ui.signed_in import SignedInRequest
from sessions.configuration.baseline import (
    baseline_history,
    baseline_warnings,
    get_baseline,
    update_baseline,
)
from sessions.specs.baseline import BaselineDefinition

_SHOWN_CHANGES = 10


def baseline_controls() -> GroupControl:
    chain = ChainPicker(
        label="Chain",
        help="Each call of every run passes these before its spec's hooks. They only tighten: "
        "their allows are ignored.",
        hooks=active_hooks(),
        heading="Then the baseline, in order",
        offer="Tick a hook to add it to every run",
    )
    return controls_for(BaselineDefinition).replacing(hooks=chain)


@form_page
def edit(request: SignedInRequest) -> HttpResponse:
    stored = get_baseline()
    form = Form.of(request, baseline_controls(), stored.definition.model_dump(mode="json"))
    if request.method == "POST":
        with form.catching():
            definition = BaselineDefinition.parse(form.data())
            update_baseline(definition=definition, author=request.user, based_on=based_on(request))
            done = "Saved. It holds for every run and follow-up that starts from now on."
            messages.success(
                request, "Nothing changed." if definition == stored.definition else done
            )
            return redirect("baseline")
    context = {
        "form": form,
        "baseline": stored,
        "warnings": baseline_warnings(stored.definition, viewer=request.user),
        # The change log is for admins.
        "history": baseline_history()[:_SHOWN_CHANGES] if request.user.role == "admin" else (),
        **revision_context(request, stored.revision, outdated=form.outdated),
    }
    return render(request, "baseline/edit.html", context, status=form.status)
