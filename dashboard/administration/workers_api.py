from typing import Any

from django.http import HttpRequest
from ninja import Query, Router

from dashboard.api.paging import Page, Paging
from sessions.worker import status

router = Router(tags=["Settings"])


@router.get("/workers", response=Page[status.WorkerReport])
def list_workers(request: HttpRequest, query: Query[Paging]) -> Any:
    """Each worker's slots, queues and last heartbeat."""
    return query.entries({worker.name: worker for worker in status.list_workers()})


@router.get("/queues", response=Page[status.QueueReport])
def list_queues(request: HttpRequest, query: Query[Paging]) -> Any:
    """The queues that a worker serves or a run waits in."""
    return query.entries({queue.name: queue for queue in status.list_queues()})
