from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest
from ninja import Query, Router, Status
from pydantic import BaseModel, Field, ValidationInfo, model_validator

from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import PlainText, named_by_path, refuse_other_name
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Conflict
from hooks_registry.kind import Kind
from hooks_registry.registry.catalogue import kinds
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration import hooks
from sessions.configuration.approvers import why_too_few
from sessions.configuration.bench import broken_examples
from sessions.configuration.files.warnings import approver_loosening_warnings

if TYPE_CHECKING:
    from hooks_registry.models import Hook

router = Router(tags=["Hooks"])


class HookBody(HookDefinition):
    version: int | None = Field(None, description="In a PUT: refuse if it is no longer current.")
    author: str | None = Field(None, description="Ignored.")
    updated_at: datetime | None = Field(None, description="Ignored.")
    warnings: list[str] = Field([], description="Ignored.")

    @model_validator(mode="before")
    @classmethod
    def _named(cls, body: Any, info: ValidationInfo) -> Any:
        return named_by_path(body, info)

    def definition(self) -> HookDefinition:
        return HookDefinition.parse(self.model_dump(include=set(HookDefinition.model_fields)))


class StoredHook(HookDefinition):
    version: int
    author: str
    updated_at: datetime
    warnings: list[str] = Field(
        [],
        exclude_if=lambda none: not none,
        description="What the hook fails to guard, and what this PUT broke or loosened.",
    )

    @classmethod
    def of(cls, hook: "Hook") -> "StoredHook":
        now = hook.version
        about = {"version": now.number, "author": str(now.author), "updated_at": now.created_at}
        stored = cls.stored(now.body | about | {"examples": hook.examples or None})
        warnings = [*stored.flaws, *filter(None, [why_too_few(stored.approvers)])]
        return stored.model_copy(update={"warnings": warnings})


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


@router.get("/hooks", response=Page[StoredHook])
def list_hooks(request: HttpRequest, query: Query[Paging]) -> Any:
    return query.rows(hooks.list_hooks(), ["name"], StoredHook.of)


@router.post("/hooks", response={201: StoredHook})
def create_hook(request: SignedInRequest, body: HookBody) -> StoredHook:
    return StoredHook.of(hooks.create_hook(definition=body.definition(), author=request.user))


@router.get("/hooks/{name}", response=StoredHook)
def get_hook(request: HttpRequest, name: PlainText) -> StoredHook:
    return StoredHook.of(hooks.get_hook(name=name))


@router.put("/hooks/{name}", response={200: StoredHook, 201: StoredHook})
def put_hook(
    request: SignedInRequest, name: PlainText, body: HookBody, insist: bool = False
) -> Any:
    """Saves a new version, or creates the hook. The body may leave out `name`.

    A body whose own `examples` it breaks gets 409, unless `insist` is set. A body without
    `examples` is saved and keeps the stored ones; `warnings` names those that it broke.
    """
    if (stored := hooks.find_hook(name=name)) is None:
        refuse_other_name(in_path=name, in_body=body.name)
        return Status(201, create_hook(request, body))
    definition = body.definition()
    before = stored.definition
    broken = [str(tried) for tried in broken_examples(before=before, after=definition)]
    if broken and definition.examples and not insist:
        raise Conflict(f"Not saved. {' '.join(broken)} To save it anyway, add ?insist=true.")
    hook = hooks.update_hook(
        name=name, definition=definition, author=request.user, based_on=body.version
    )
    saved = StoredHook.of(hook)
    loosened = approver_loosening_warnings(before, definition)
    return saved.model_copy(update={"warnings": [*saved.warnings, *broken, *loosened]})


@router.delete("/hooks/{name}", response={204: None})
def delete_hook(request: SignedInRequest, name: PlainText) -> None:
    """Refused while a spec uses the hook."""
    hooks.delete_hook(name=name, author=request.user)


@router.get("/kinds", response=Page[HookKind])
def list_kinds(request: HttpRequest, query: Query[Paging]) -> Any:
    return query.entries({name: HookKind.of(kind) for name, kind in kinds().items()})
