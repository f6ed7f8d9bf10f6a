"""What runs keep on workers' disks, and freeing it."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from pydantic import BaseModel, Field

from hooks_registry.models import Actor
from hooks_registry.registry.schema import Schema
from sessions.base.presence import live_workers
from sessions.models import Run
from sessions.record.change_log import log_change
from sessions.upkeep.retention import ended_before, with_workspaces


class DiskUse(BaseModel):
    """Disk use in bytes. A live run counts as it was when it last ended."""

    data_folder: str
    workers: list[str]
    workspaces: int
    starting_points: int
    homes: int = Field(description="Bash's home folders, where package managers keep caches.")
    temporary: int = Field(description="Each run's /tmp and saved outputs.")
    other: int = Field(description="An SQLite database, keys and the copies of hooks' scripts.")
    total: int
    free: int = Field(description="Left on the data folder's volume.")


class Freeing(Schema):
    older_than_days: int = Field(
        ge=0, le=36_500, description="Since a run's latest ending. 0 takes every ended run."
    )


def list_disk_use() -> list[DiskUse]:
    """The disk use of each data folder that a live worker has measured."""
    workers = live_workers()
    measured = {worker.data_folder: worker.disk for worker in workers if worker.disk}
    return [
        DiskUse(
            data_folder=folder,
            workers=[worker.name for worker in workers if worker.data_folder == folder],
            workspaces=sizes["workspaces"],
            starting_points=sizes["starts"] + sizes["contents"],
            homes=sizes["homes"],
            temporary=sizes["kept"],
            other=sizes["files"] + sizes["seals"],
            total=sum(sizes.values()) - sizes["free"],
            free=sizes["free"],
        )
        for folder, sizes in measured.items()
    ]


def runs_to_free(*, freeing: Freeing) -> QuerySet[Run]:
    return with_workspaces(ended_before(timedelta(freeing.older_than_days)))


@transaction.atomic
def free_disk(*, freeing: Freeing, author: Actor) -> int:
    """The number of runs whose folders the workers will now remove."""
    if count := runs_to_free(freeing=freeing).update(workspace_removed=True):
        runs = f"{count:,} run{'s' * (count != 1)}"
        days = f"older_than_days: {freeing.older_than_days}"
        log_change(author, "deleted", "workspaces", f"of {runs}", days)
    return count
