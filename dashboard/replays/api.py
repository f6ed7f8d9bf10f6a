from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from ninja import Query, Router
from pydantic import AliasPath, BaseModel, ConfigDict, Field

from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import Username
from dashboard.ui.signed_in import SignedInRequest
from sessions.models.choices import VerdictChange
from sessions.review.replay import services
from sessions.review.replay.request import ReplayRequest

router = Router(tags=["Replays"])

ChangeName = Literal["newly_denied", "newly_allowed", "newly_asked", "rewritten", "inexact"]


class Replay(BaseModel):
    model_config = ConfigDict(from_attributes=True, populate_by_name=True)

    id: UUID
    state: str = Field(description="queued, running, succeeded, failed or cancelled.")
    error: str
    spec: str = Field(validation_alias=AliasPath("request", "spec"))
    specs: list[str] = Field(
        validation_alias="spec_names", description="`spec`, and the others that use a drafted hook."
    )
    request: dict[str, Any]
    done: int = Field(description="Progress, out of `total` stored decisions.")
    total: int
    runs: int
    calls: int
    unchanged: int
    newly_denied: int
    newly_allowed: int
    newly_asked: int
    rewritten: int
    inexact: int = Field(description="Calls that cannot be judged exactly. In no other count.")
    guessed: int = Field(description="Calls judged in part on a guess about the disk.")
    author: Username
    created_at: datetime
    ended_at: datetime | None


class Finding(BaseModel):
    model_config = ConfigDict(from_attributes=True, populate_by_name=True)

    change: ChangeName
    doubt: str = Field(description="For inexact: masked, code, cli, after_a_stop or unrepeatable.")
    hook: str
    tool_name: str
    shape: str


class ReplayGroup(Finding):
    id: int = Field(validation_alias="first")
    count: int
    runs: int
    guesses: int


class ReplayedCall(Finding):
    before: str = Field(description="The chain's recorded verdict, before any person answered.")
    after: str
    reason: str
    guessed: bool
    new_input: dict[str, Any] | None = Field(description="The fields that would differ.")
    decision_id: int
    run: UUID
    seq: int
    tool_use_id: str | None
    tool_input: dict[str, Any]


class CallQuery(Paging):
    change: ChangeName | None = None
    group: int | None = Field(None, ge=0, lt=2**63, description="A group's `id`.")


def _call(found: Any) -> ReplayedCall:
    row = found.decision
    about = {"run": row.run_id, "seq": row.seq, "tool_use_id": row.tool_use_id}
    return ReplayedCall.model_validate({**vars(found), **about, "tool_input": row.tool_input})


@router.post("/replays", response={201: Replay})
def start_replay(request: SignedInRequest, body: ReplayRequest) -> Replay:
    """A worker judges the specs' recorded calls with the draft. No tool and no code hook runs."""
    return Replay.model_validate(services.start_replay(request=body, author=request.user))


@router.get("/replays", response=Page[Replay])
def list_replays(request: SignedInRequest, query: Query[Paging]) -> Any:
    """Newest first."""
    return query.rows(
        services.list_replays(viewer=request.user), ["-created_at", "-id"], Replay.model_validate
    )


@router.get("/replays/{replay_id}", response=Replay)
def get_replay(request: SignedInRequest, replay_id: str) -> Replay:
    return Replay.model_validate(services.get_replay(replay_id=replay_id, viewer=request.user))


@router.post("/replays/{replay_id}/cancel", response=Replay)
def cancel_replay(request: SignedInRequest, replay_id: str) -> Replay:
    return Replay.model_validate(services.cancel_replay(replay_id=replay_id, author=request.user))


@router.get("/replays/{replay_id}/groups", response=Page[ReplayGroup])
def list_replay_groups(request: SignedInRequest, replay_id: str, query: Query[Paging]) -> Any:
    """By change, and then the largest first."""
    replay = services.get_replay(replay_id=replay_id, viewer=request.user)
    groups = (
        g for change in VerdictChange for g in services.groups_of(replay=replay, change=change)
    )
    return query.entries({f"{place:09}": group for place, group in enumerate(groups)})


@router.get("/replays/{replay_id}/calls", response=Page[ReplayedCall])
def list_replayed_calls(request: SignedInRequest, replay_id: str, query: Query[CallQuery]) -> Any:
    """The calls that changed, and those that could not be judged exactly."""
    calls = services.calls_of(
        replay=services.get_replay(replay_id=replay_id, viewer=request.user), group=query.group
    )
    return query.rows(calls.filter(change=query.change) if query.change else calls, ["id"], _call)
