from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import UUID

from ninja import Query, Router
from pydantic import BaseModel, Field, model_validator

from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import PlainText, named_by_path
from dashboard.ui.signed_in import SignedInRequest
from sessions.automation.schedules import services

if TYPE_CHECKING:
    from sessions.models import Firing, Schedule

router = Router(tags=["Schedules"])


class ScheduleBody(services.ScheduleDefinition):
    author: str | None = Field(None, description="Ignored.", exclude=True)
    next_times: list[datetime] | None = Field(None, description="Ignored.", exclude=True)
    revision: int | None = Field(
        None, description="In a PUT: refuse if it is no longer current.", exclude=True
    )

    _named = model_validator(mode="before")(named_by_path)


class StoredSchedule(BaseModel):
    name: str
    spec: str
    prompt: str
    url: str
    model: str
    cron: str
    time_zone: str
    enabled: bool
    author: str = Field(description="Who saved or enabled it last. Its runs are theirs.")
    next_times: list[datetime]
    revision: int

    @classmethod
    def of(cls, schedule: "Schedule") -> "StoredSchedule":
        fields = {name: getattr(schedule, name) for name in cls.model_fields}
        return cls(**fields | {"author": str(schedule.author)})


class PastTime(BaseModel):
    due_at: datetime
    run: UUID | None
    skipped: services.SkipReason | None
    reason: str

    @classmethod
    def of(cls, firing: "Firing") -> "PastTime":
        skipped = services.SkipReason(firing.skipped) if firing.skipped else None
        return cls(due_at=firing.due_at, run=firing.run_id, skipped=skipped, reason=firing.reason)


@router.get("/schedules", response=Page[StoredSchedule])
def list_schedules(request: SignedInRequest, query: Query[Paging]) -> Any:
    return query.rows(
        services.list_schedules(viewer=request.user).select_related("author"),
        ["name"],
        StoredSchedule.of,
    )


@router.post("/schedules", response={201: StoredSchedule})
def create_schedule(request: SignedInRequest, body: ScheduleBody) -> StoredSchedule:
    return StoredSchedule.of(services.create_schedule(definition=body, author=request.user))


@router.get("/schedules/{name}", response=StoredSchedule)
def get_schedule(request: SignedInRequest, name: PlainText) -> StoredSchedule:
    return StoredSchedule.of(services.get_schedule(name=name, viewer=request.user))


@router.put("/schedules/{name}", response=StoredSchedule)
def update_schedule(
    request: SignedInRequest, name: PlainText, body: ScheduleBody
) -> StoredSchedule:
    saved = services.update_schedule(
        name=name, definition=body, author=request.user, based_on=body.revision
    )
    return StoredSchedule.of(saved)


@router.post("/schedules/{name}/enable", response=StoredSchedule)
def enable_schedule(request: SignedInRequest, name: PlainText) -> StoredSchedule:
    """Times that passed while it was disabled are not made up."""
    saved = services.switch_schedule(name=name, enabled=True, author=request.user)
    return StoredSchedule.of(saved)


@router.post("/schedules/{name}/disable", response=StoredSchedule)
def disable_schedule(request: SignedInRequest, name: PlainText) -> StoredSchedule:
    saved = services.switch_schedule(name=name, enabled=False, author=request.user)
    return StoredSchedule.of(saved)


@router.delete("/schedules/{name}", response={204: None})
def delete_schedule(request: SignedInRequest, name: PlainText) -> None:
    """Its runs stay."""
    services.delete_schedule(name=name, author=request.user)


@router.get("/schedules/{name}/times", response=Page[PastTime])
def list_schedule_times(request: SignedInRequest, name: PlainText, query: Query[Paging]) -> Any:
    """Newest first: each time's run, or why it was skipped."""
    firings = services.list_firings(
        schedule=services.get_schedule(name=name, viewer=request.user), viewer=request.user
    )
    return query.rows(firings, ["-due_at"], PastTime.of)
