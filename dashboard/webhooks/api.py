from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field, model_validator

from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import PlainText, named_by_path
from dashboard.ui.signed_in import SignedInRequest
from sessions.automation.webhooks import services

if TYPE_CHECKING:
    from sessions.models import Delivery, Webhook

router = Router(tags=["Webhooks"])


class WebhookBody(services.WebhookDefinition):
    host: str | None = Field(None, description="Ignored.", exclude=True)
    signed: bool | None = Field(None, description="Ignored.", exclude=True)
    revision: int | None = Field(
        None, description="In a PUT: refuse if it is no longer current.", exclude=True
    )

    _named = model_validator(mode="before")(named_by_path)


class StoredWebhook(BaseModel):
    name: str
    format: str
    events: list[str]
    enabled: bool
    host: str
    signed: bool
    revision: int

    @classmethod
    def of(cls, webhook: "Webhook") -> "StoredWebhook":
        return cls(
            **services.shown(webhook),
            host=webhook.host,
            signed=bool(webhook.sealed_secret),
            revision=webhook.revision,
        )


class StoredDelivery(BaseModel):
    id: UUID
    event: str
    status: services.DeliveryStatus
    tries: int
    result: str = Field(description="Of the last try.")
    created_at: datetime
    next_at: datetime | None

    @classmethod
    def of(cls, delivery: "Delivery") -> "StoredDelivery":
        return cls.model_validate(delivery, from_attributes=True)


@router.get("/webhooks", response=Page[StoredWebhook])
def list_webhooks(request: HttpRequest, query: Query[Paging]) -> Any:
    """No route gives a URL or a signing secret back."""
    return query.rows(services.list_webhooks(), ["name"], StoredWebhook.of)


@router.post("/webhooks", response={201: StoredWebhook})
def create_webhook(request: SignedInRequest, body: WebhookBody) -> StoredWebhook:
    return StoredWebhook.of(services.create_webhook(definition=body, author=request.user))


@router.get("/webhooks/{name}", response=StoredWebhook)
def get_webhook(request: HttpRequest, name: PlainText) -> StoredWebhook:
    return StoredWebhook.of(services.get_webhook(name=name))


@router.put("/webhooks/{name}", response=StoredWebhook)
def update_webhook(request: SignedInRequest, name: PlainText, body: WebhookBody) -> StoredWebhook:
    saved = services.update_webhook(
        name=name, definition=body, author=request.user, based_on=body.revision
    )
    return StoredWebhook.of(saved)


@router.delete("/webhooks/{name}", response={204: None})
def delete_webhook(request: SignedInRequest, name: PlainText) -> None:
    services.delete_webhook(name=name, author=request.user)


@router.post("/webhooks/{name}/test", response=StoredDelivery)
def test_webhook(request: HttpRequest, name: PlainText) -> StoredDelivery:
    """Tries once, and waits for the receiver's answer."""
    return StoredDelivery.of(services.send_test(name=name))


@router.get("/webhooks/{name}/deliveries", response=Page[StoredDelivery])
def list_deliveries(request: HttpRequest, name: PlainText, query: Query[Paging]) -> Any:
    """Newest first."""
    deliveries = (
        services.list_deliveries().filter(webhook=services.get_webhook(name=name)).defer("data")
    )
    return query.rows(deliveries, ["-created_at", "-id"], StoredDelivery.of)
