from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from dashboard.api.paging import Page, Paging
from hooks_registry.kind import Kind
from hooks_registry.registry.catalogue import kinds

router = Router(tags=["Hooks"])


class HookKind(BaseModel):
    name: str
    title: str
    description: str
    config_schema: dict[str, Any] = Field(description="The JSON Schema of a hook's `config`.")

    @classmethod
    def of(cls, kind: Kind) -> "HookKind":
        return cls(
            name=kind.name,
            title=kind.title,
            description=kind.description,
            config_schema=kind.config.model_json_schema(),
        )


@router.get("/kinds", response=Page[HookKind])
def list_kinds(request: HttpRequest, query: Query[Paging]) -> Any:
    return query.entries({name: HookKind.of(kind) for name, kind in kinds().items()})
