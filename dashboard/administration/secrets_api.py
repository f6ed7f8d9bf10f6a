from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, SecretStr

from dashboard.api.inputs import PlainText
from dashboard.api.paging import Page, Paging
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.registry.schema import Schema
from sessions.configuration import secrets
from sessions.models import Secret

router = Router(tags=["Settings"])


class SecretBody(Schema):
    value: SecretStr


class StoredSecret(BaseModel):
    name: str
    author: str
    updated_at: datetime

    @classmethod
    def of(cls, secret: Secret) -> "StoredSecret":
        return cls(name=secret.name, author=str(secret.author), updated_at=secret.updated_at)


@router.get("/secrets", response=Page[StoredSecret])
def list_secrets(request: HttpRequest, query: Query[Paging]) -> Any:
    """Names only: no route gives a value back."""
    return query.rows(Secret.objects.select_related("author"), ["name"], StoredSecret.of)


@router.put("/secrets/{name}", response=StoredSecret)
def put_secret(request: SignedInRequest, name: PlainText, body: SecretBody) -> StoredSecret:
    value = body.value.get_secret_value()
    return StoredSecret.of(secrets.put_secret(name=name, value=value, author=request.user))


@router.delete("/secrets/{name}", response={204: None})
def delete_secret(request: SignedInRequest, name: PlainText) -> None:
    """Refused while a spec uses the secret."""
    secrets.delete_secret(name=name, author=request.user)
