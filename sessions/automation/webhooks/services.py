"""Storing and testing webhooks. No function here gives a URL or a signing secret back."""

import re
from typing import Annotated, Any, Literal, get_args

import httpx
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from pydantic import AfterValidator, Field

from hooks_registry.errors import Conflict, Invalid, NotFound
from hooks_registry.models import Actor
from hooks_registry.registry.schema import Name, Schema
from hooks_registry.registry.typed_entries import trimmed
from hooks_registry.secrecy.redaction import storable_text
from sessions.automation.webhooks.sending import send
from sessions.base.encryption import seal
from sessions.base.site import base_url
from sessions.models import Delivery, Webhook
from sessions.models.revisions import Outdated
from sessions.record.change_log import changed_keys, log_change

EventName = Literal[
    "approval.waiting", "approval.signed", "run.finished", "run.lost", "schedule.skipped"
]
SHOWN_FIELDS = ("name", "format", "events", "enabled")
DeliveryStatus = Delivery.Status


def _url(text: str) -> str:
    if not (text := trimmed(text)):
        return ""
    try:
        url = httpx.URL(text)
        named = re.fullmatch(r"[\w.:-]+", url.host)
        usable = url.scheme in ("http", "https") and named and 0 < (url.port or 1) < 2**16
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or len(text.split()) > 1:
        raise ValueError("Give a whole address with no spaces, starting with https:// or http://.")
    return text


def _secret(text: str) -> str:
    if 0 < len(trimmed(text)) < 16:
        raise ValueError("Use at least 16 characters.")
    return trimmed(text)


def _some(events: list[EventName]) -> list[EventName]:
    if not events:
        raise ValueError("Choose at least one.")
    return [event for event in get_args(EventName) if event in events]


class WebhookDefinition(Schema):
    name: Name
    format: Literal["json", "slack"] = "json"
    url: Annotated[str, Field(max_length=2000), AfterValidator(_url)] = Field(
        "", title="URL", description="Never shown again. Left empty, the stored one stays."
    )
    secret: Annotated[str, Field(max_length=500), AfterValidator(_secret)] = Field(
        "",
        title="Signing secret",
        description="Never shown again. Left empty, the stored one stays. Slack needs none.",
    )
    events: Annotated[list[EventName], AfterValidator(_some)] = list(get_args(EventName))
    enabled: bool = True


def shown(webhook: Webhook) -> dict[str, Any]:
    return {name: getattr(webhook, name) for name in SHOWN_FIELDS}


def list_webhooks() -> QuerySet[Webhook]:
    return Webhook.objects.order_by("name")


def list_deliveries() -> QuerySet[Delivery]:
    """Those of all webhooks, newest first."""
    return Delivery.objects.order_by("-created_at")


def get_webhook(*, name: str, lock: bool = False) -> Webhook:
    rows = list_webhooks().select_for_update() if lock else list_webhooks()
    if webhook := rows.filter(name=storable_text(name)).first():
        return webhook
    raise NotFound(f"There is no webhook {name}.")


def create_webhook(*, definition: WebhookDefinition, author: Actor) -> Webhook:
    try:
        with transaction.atomic():
            log_change(author, "created", "webhook", definition.name)
            return _save(Webhook(), definition)
    except IntegrityError:
        raise Conflict(f"There is already a webhook {definition.name}.") from None


@transaction.atomic
def update_webhook(
    *, name: str, definition: WebhookDefinition, author: Actor, based_on: int | None = None
) -> Webhook:
    """`based_on` is the revision that the author saw."""
    webhook = get_webhook(name=name, lock=True)
    if definition.name != name:
        raise Invalid.field("name", f"A webhook keeps its name, and this one is {name}.")
    if changed := changed_keys(shown(webhook) | {"url": "", "secret": ""}, definition.model_dump()):
        if based_on not in (None, webhook.revision):
            state = "enabled" if webhook.enabled else "disabled"
            raise Outdated(f"This webhook was changed while you were editing. It is {state} now.")
        log_change(author, "changed", "webhook", name, changed)
    return _save(webhook, definition)


@transaction.atomic
def delete_webhook(*, name: str, author: Actor) -> None:
    get_webhook(name=name).delete()
    log_change(author, "deleted", "webhook", name)


def send_test(*, name: str) -> Delivery:
    """Sends a test delivery at once, with no retry, and waits for the response."""
    data = {"url": f"{base_url()}/settings/webhooks"}
    delivery = get_webhook(name=name).deliveries.create(event="test", data=data, tries=1)
    send(delivery, retry=False)
    return delivery


def _save(webhook: Webhook, definition: WebhookDefinition) -> Webhook:
    for name in SHOWN_FIELDS:
        setattr(webhook, name, getattr(definition, name))
    if definition.url:
        webhook.sealed_url, webhook.host = seal(definition.url), httpx.URL(definition.url).host
    if definition.secret:
        webhook.sealed_secret = seal(definition.secret)
    if not webhook.sealed_url:
        raise Invalid.field("url", "This is required.")
    if not webhook.sealed_secret and webhook.format == "json":
        message = "Give one, and the same to the receiver. To make one: openssl rand -hex 32"
        raise Invalid.field("secret", message)
    webhook.save()
    return webhook
