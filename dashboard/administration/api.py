from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field, SecretStr

from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import PlainText
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.registry.schema import Schema
from sessions.configuration import roots, secrets
from sessions.upkeep import disk
from sessions.worker import status

if TYPE_CHECKING:
    from sessions.models import Secret

router = Router(tags=["Settings"])


class SecretBody(Schema):
    value: SecretStr


class StoredSecret(BaseModel):
    name: str
    author: str
    updated_at: datetime

    @classmethod
    def of(cls, secret: "Secret") -> "StoredSecret":
        return cls(name=secret.name, author=str(secret.author), updated_at=secret.updated_at)


class RootPath(Schema):
    path: str = Field(max_length=1000)


class Root(BaseModel):
    path: str
    removable: bool = Field(description="False if only HOOKBOARD_WORKSPACE_ROOTS lists it.")


class Freed(BaseModel):
    runs: int = Field(description="Their workers remove the folders within a minute.")


@router.get("/secrets", response=Page[StoredSecret])
def list_secrets(request: HttpRequest, query: Query[Paging]) -> Any:
    """Names only: no route gives a value back."""
    return query.rows(secrets.list_secrets().select_related("author"), ["name"], StoredSecret.of)


@router.put("/secrets/{name}", response=StoredSecret)
def put_secret(request: SignedInRequest, name: PlainText, body: SecretBody) -> StoredSecret:
    value = body.value.get_secret_value()
    return StoredSecret.of(secrets.put_secret(name=name, value=value, author=request.user))


@router.delete("/secrets/{name}", response={204: None})
def delete_secret(request: SignedInRequest, name: PlainText) -> None:
    """Refused while a spec uses the secret."""
    secrets.delete_secret(name=name, author=request.user)


@router.get("/workspace-roots", response=Page[Root])
def list_roots(request: HttpRequest, query: Query[Paging]) -> Any:
    """The folders under which a spec may work in place."""
    stored = set(roots.list_roots().values_list("path", flat=True))
    paths = map(str, roots.allowed_roots())
    return query.entries({path: Root(path=path, removable=path in stored) for path in paths})


@router.post("/workspace-roots", response={201: Root})
def add_root(request: SignedInRequest, body: RootPath) -> Root:
    return Root(path=roots.add_root(path=body.path, author=request.user).path, removable=True)


@router.delete("/workspace-roots", response={204: None})
def remove_root(request: SignedInRequest, query: Query[RootPath]) -> None:
    roots.remove_root(path=query.path, author=request.user)


@router.get("/workers", response=Page[status.WorkerReport])
def list_workers(request: HttpRequest, query: Query[Paging]) -> Any:
    """Each worker's slots, queues and last heartbeat."""
    return query.entries({worker.name: worker for worker in status.list_workers()})


@router.get("/queues", response=Page[status.QueueReport])
def list_queues(request: SignedInRequest, query: Query[Paging]) -> Any:
    """The queues that a worker serves or a run waits in."""
    return query.entries({queue.name: queue for queue in status.list_queues(viewer=request.user)})


@router.get("/disk", response=Page[disk.DiskUse])
def list_disk_use(request: HttpRequest, query: Query[Paging]) -> Any:
    """What each data folder holds, as its workers last measured it."""
    return query.entries({use.data_folder: use for use in disk.list_disk_use()})


@router.post("/disk/free", response=Freed)
def free_disk(request: SignedInRequest, body: disk.Freeing) -> Freed:
    """Removes the folders of ended runs, which keep their record and take no more follow-ups."""
    return Freed(runs=disk.free_disk(freeing=body, author=request.user))
