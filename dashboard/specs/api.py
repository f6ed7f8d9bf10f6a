from datetime import datetime
from typing import TYPE_CHECKING, Any

from ninja import Query, Router, Status
from pydantic import Field, ValidationInfo, model_validator

from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import PlainText, named_by_path, refuse_other_name
from dashboard.ui.signed_in import SignedInRequest
from sessions.configuration import specs
from sessions.specs.definition import SpecDefinition

if TYPE_CHECKING:
    from sessions.models import Spec

router = Router(tags=["Specs"])


class SpecBody(SpecDefinition):
    revision: int | None = Field(None, description="In a PUT: refuse if it is no longer current.")
    author: str | None = Field(None, description="Ignored.")
    updated_at: datetime | None = Field(None, description="Ignored.")

    @model_validator(mode="before")
    @classmethod
    def _named(cls, body: Any, info: ValidationInfo) -> Any:
        return named_by_path(body, info)

    def definition(self) -> SpecDefinition:
        return SpecDefinition.parse(self.model_dump(include=set(SpecDefinition.model_fields)))


class StoredSpec(SpecDefinition):
    revision: int
    author: str
    updated_at: datetime

    @classmethod
    def of(cls, spec: "Spec") -> "StoredSpec":
        return cls(
            **spec.body, revision=spec.revision, author=str(spec.author), updated_at=spec.updated_at
        )


@router.get("/specs", response=Page[StoredSpec])
def list_specs(request: SignedInRequest, query: Query[Paging]) -> Any:
    return query.rows(
        specs.list_specs(viewer=request.user).select_related("author"), ["name"], StoredSpec.of
    )


@router.post("/specs", response={201: StoredSpec})
def create_spec(request: SignedInRequest, body: SpecBody) -> StoredSpec:
    return StoredSpec.of(specs.create_spec(definition=body.definition(), author=request.user))


@router.get("/specs/{name}", response=StoredSpec)
def get_spec(request: SignedInRequest, name: PlainText) -> StoredSpec:
    return StoredSpec.of(specs.get_spec(name=name, viewer=request.user))


@router.put("/specs/{name}", response={200: StoredSpec, 201: StoredSpec})
def put_spec(request: SignedInRequest, name: PlainText, body: SpecBody) -> Any:
    """Replaces or creates the spec. The body may leave out `name`; another name renames it."""
    if specs.find_spec(name=name) is None:
        refuse_other_name(in_path=name, in_body=body.name)
        return Status(201, create_spec(request, body))
    spec = specs.update_spec(
        name=name, definition=body.definition(), author=request.user, based_on=body.revision
    )
    return StoredSpec.of(spec)


@router.delete("/specs/{name}", response={204: None})
def delete_spec(request: SignedInRequest, name: PlainText) -> None:
    """Its runs stay."""
    specs.delete_spec(name=name, author=request.user)
