from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from dashboard.api.paging import Page, Paging
from dashboard.ui.signed_in import SignedInRequest
from sessions.upkeep import disk

router = Router(tags=["Settings"])


class Freed(BaseModel):
    runs: int = Field(description="Their workers remove the folders within a minute.")


@router.get("/disk", response=Page[disk.DiskUse])
def list_disk_use(request: HttpRequest, query: Query[Paging]) -> Any:
    """What each data folder holds, as its workers last measured it."""
    return query.entries({use.data_folder: use for use in disk.list_disk_use()})


@router.post("/disk/free", response=Freed)
def free_disk(request: SignedInRequest, body: disk.Freeing) -> Freed:
    """Removes the folders of ended runs, which keep their record and take no more follow-ups."""
    return Freed(runs=disk.free_disk(freeing=body, author=request.user))
