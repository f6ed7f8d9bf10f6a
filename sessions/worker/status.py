"""The workers and their queues, as people see them."""

from datetime import datetime
from typing import Literal

from django.db.models import Count
from django.utils import timezone
from pydantic import BaseModel, Field

from hooks_registry.models import Actor
from sessions.base.presence import SILENCE, live_workers, why_queued
from sessions.models import Run, State, Worker


class WorkerReport(BaseModel):
    name: str
    status: Literal["online", "draining", "wrong_keys", "silent"]
    slots: int
    busy: int
    queues: list[str]
    data_folder: str = Field(description="Workers with the same id hold the same workspaces.")
    has_credentials: bool
    sandbox_problem: str
    key_problem: str
    started_at: datetime
    heartbeat_at: datetime


class QueueReport(BaseModel):
    name: str
    workers: int = Field(description="Those that take runs.")
    free_slots: int
    queued: int
    queued_reason: str | None = Field(description="What its oldest queued run waits for.")


def list_workers() -> list[WorkerReport]:
    """A worker that crashed stays listed, as silent, for a day."""
    stored = WorkerReport.model_fields.keys() - {"status"}
    return [
        WorkerReport(status=_status(worker), **{name: getattr(worker, name) for name in stored})
        for worker in Worker.objects.order_by("name")
    ]


def _status(worker: Worker) -> Literal["online", "draining", "wrong_keys", "silent"]:
    if worker.heartbeat_at <= timezone.now() - SILENCE:
        return "silent"
    if worker.draining:
        return "draining"
    return "wrong_keys" if worker.key_problem else "online"


def list_queues(*, viewer: Actor) -> list[QueueReport]:
    """The queues that a worker serves or a run waits in."""
    workers, waiting = live_workers(), Run.objects.visible_to(viewer).filter(state=State.QUEUED)
    counts = dict(waiting.values_list("queue").annotate(Count("id")))
    reports = []
    for name in sorted({*counts, *(queue for worker in workers for queue in worker.queues)}):
        serving = [worker for worker in workers if name in worker.queues and worker.takes_runs]
        oldest = waiting.filter(queue=name).order_by("created_at").first()
        reports.append(
            QueueReport(
                name=name,
                workers=len(serving),
                free_slots=sum(worker.free for worker in serving),
                queued=counts.get(name, 0),
                queued_reason=why_queued(oldest) if oldest else None,
            )
        )
    return reports
