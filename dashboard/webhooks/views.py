"""The Webhooks pages. A stored URL or signing secret is never put in a template's context."""

from functools import partial
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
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
from dashboard.ui.forms.form import Form
from dashboard.ui.forms.groups import GroupControl
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.secrecy.redaction import storable_text
from sessions.automation.webhooks import services
from sessions.automation.webhooks.services import WebhookDefinition
from sessions.base.site import base_url

_EVENTS = [
    ("approval.waiting", "An approval waits", ""),
    ("approval.signed", "An approval needs more signatures", ""),
    ("run.finished", "A run finishes", ""),
    ("run.lost", "A run is lost", ""),
    ("schedule.skipped", "A schedule skips a time", ""),
]


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    newest = services.list_deliveries()
    tried = newest.exclude(result="").values("status", "result", "created_at")
    rows = services.list_webhooks().values(*services.SHOWN_FIELDS, "host", "id")
    chosen = storable_text(request.GET.get("to", ""))
    context = {
        "webhooks": [{**row, "last": tried.filter(webhook=row["id"]).first()} for row in rows],
        "chosen": chosen,
        "deliveries": (newest.filter(webhook__name=chosen) if chosen else newest).values(
            "webhook__name", "event", "status", "tries", "result", "created_at", "next_at", "data"
        )[:30],
        "local_links": not settings.PUBLIC_URL and base_url(),
    }
    return render(request, "webhooks/index.html", context)


@never_cache
@sensitive_post_parameters()
@form_page
def create(request: SignedInRequest) -> HttpResponse:
    form = Form.of(request, _new_controls())
    said = "Created {}. Send it a test."
    if save_posted(request, form, WebhookDefinition, services.create_webhook, said):
        return redirect("webhooks")
    return _editor(request, form)


@never_cache
@sensitive_post_parameters()
@form_page
def edit(request: SignedInRequest, name: str) -> HttpResponse:
    if request.method == "POST" and not services.list_webhooks().filter(name=name).exists():
        return _editor(request, deleted_meanwhile(Form.of(request, _new_controls()), name))
    webhook = services.get_webhook(name=name)
    form = Form.of(request, _controls().adjusting("name", readonly=True), services.shown(webhook))
    update = partial(services.update_webhook, name=name, based_on=based_on(request))
    if save_posted(request, form, WebhookDefinition, update, "Saved {}."):
        return redirect("webhooks")
    context = revision_context(request, webhook.revision, outdated=form.outdated)
    return _editor(request, form, name=name, host=webhook.host, **context)


@require_POST
def send_test(request: HttpRequest, name: str) -> HttpResponse:
    delivery = services.send_test(name=name)
    if delivery.status == services.DeliveryStatus.DELIVERED:
        messages.success(request, f"{name} took the test ({delivery.result}).")
    else:
        messages.error(request, f"{name} did not take the test: {delivery.result}")
    return redirect("webhooks")


@form_page
def delete(request: SignedInRequest, name: str) -> HttpResponse:
    return confirm_and_delete(
        request, name, services.get_webhook, services.delete_webhook, "webhooks"
    )


def _editor(request: HttpRequest, form: Form, **context: Any) -> HttpResponse:
    return render(request, "webhooks/edit.html", {"form": form, **context}, status=form.status)


def _new_controls() -> GroupControl:
    kept = "Encrypted, and never shown again."
    advice = f"{kept} At least 16 characters. Slack needs none."
    return _controls().adjusting("url", help=kept).adjusting("secret", help=advice)


def _controls() -> GroupControl:
    return (
        controls_for(WebhookDefinition)
        .adjusting("format", options=[("json", "Signed JSON"), ("slack", "Slack")])
        .adjusting("url", code=True)
        .adjusting("secret", code=True)
        .adjusting("events", label="Send when", options=_EVENTS)
    )
