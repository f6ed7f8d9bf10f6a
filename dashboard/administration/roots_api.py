from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from dashboard.api.paging import Page, Paging
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.registry.schema import Schema
from sessions.configuration import roots
from sessions.models import WorkspaceRoot

router = Router(tags=["Settings"])


class RootPath(Schema):
    path: str = Field(max_length=1000)


class Root(BaseModel):
    path: str
    removable: bool = Field(description="False if only HOOKBOARD_WORKSPACE_ROOTS lists it.")


@router.get("/workspace-roots", response=Page[Root])
def list_roots(request: HttpRequest, query: Query[Paging]) -> Any:
    """The folders under which a spec may work in place."""
    stored = set(WorkspaceRoot.objects.values_list("path", flat=True))
    paths = map(str, roots.allowed_roots())
    return query.entries({path: Root(path=path, removable=path in stored) for path in paths})


@router.post("/workspace-roots", response={201: Root})
def add_root(request: SignedInRequest, body: RootPath) -> Root:
    return Root(path=roots.add_root(path=body.path, author=request.user).path, removable=True)


@router.delete("/workspace-roots", response={204: None})
def remove_root(request: SignedInRequest, query: Query[RootPath]) -> None:
    roots.remove_root(path=query.path, author=request.user)
