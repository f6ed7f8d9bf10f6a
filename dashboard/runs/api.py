from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from ninja import HeaderEx, P, Query, Router
from pydantic import BaseModel, ConfigDict, Field

from dashboard.api.files import JSON_LINES, gives, streamed
from dashboard.api.paging import Page, Paging
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import NotFound
from hooks_registry.registry.definitions import ChainedHook, HookOrigin
from sessions.base import presence
from sessions.configuration.secrets import masked_for_showing
from sessions.models.choices import Driver, State
from sessions.record import downloads
from sessions.runs import conversation, launching, queries, tour, transcript
from sessions.upkeep import run_deletion
from sessions.workspaces.issue_launch import with_issue

if TYPE_CHECKING:
    from sessions.models import Run

router = Router(tags=["Runs"])

_KEY = P(alias=launching.HEADER, description="Sent again, it gives the same run.")


class RunFilter(Paging):
    model_config = ConfigDict(str_strip_whitespace=True)

    state: list[State] = Field([], description="Repeat it for any of several states.")
    spec: str = Field("", description="A spec's name.")
    author: str = Field("", description="The name of who launched it.")
    driver: Driver | None = None
    scripted: bool | None = None
    denied: bool | None = Field(None, description="Whether any call was denied.")
    q: str = Field("", max_length=1000, description="Text in the prompt.")


class RunSummary(BaseModel):
    id: UUID
    state: State
    error: str | None = Field(description="Why the run ended as it did, unless it succeeded.")
    spec: str
    author: str
    driver: Driver = Field(description="Unless it is `worker`, the record is the client's word.")
    machine: str | None = Field(description="The client's machine. Null for a worker's run.")
    prompt: str
    mode: str
    scripted: bool
    unsandboxed: bool
    workspace: str | None = Field(description="The folder's real path, once it is known.")
    call_count: int
    denial_count: int
    last_seq: int
    cost_usd: float | None = Field(description="Null for a scripted run.")
    input_tokens: int
    output_tokens: int
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None

    @classmethod
    def of(cls, run: "Run") -> "RunSummary":
        fields = {name: getattr(run, name) for name in cls.model_fields}
        fields.update(spec=run.spec.name, author=str(run.author))
        fields.update(error=run.error or None, workspace=run.workspace or None)
        return cls(**fields | {"machine": run.machine or None})


class ChainEntry(BaseModel):
    name: str
    builtin: bool = False
    kind: str | None = None
    version: int | None = None
    config: dict[str, Any] | None = None
    observe: bool = False
    tighten_only: bool = Field(default=False, description="Whether its allows are ignored.")
    origin: HookOrigin | None = Field(default=None, description="Null for a built-in.")

    @classmethod
    def of(cls, hook: ChainedHook) -> "ChainEntry":
        use = hook.model_dump(exclude={"definition"})
        return cls(**hook.definition.model_dump(exclude={"description"}), **use)


class PullRequest(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    state: str = Field(description="opening (not yet on the forge), open, merged or closed.")
    number: int | None
    url: str
    title: str
    branch: str
    draft: bool
    checks: str = Field(description="none, pending, passed or failed.")
    error: str = Field(description="Why it could not be opened or last read, or empty.")
    polled_at: datetime | None = Field(description="When the forge last answered.")


class RunDetail(RunSummary):
    queue: str
    queued_reason: str | None
    workspace_removed: bool = Field(description="By retention or an admin: it cannot resume.")
    transcript_removed: bool
    decisions_removed: bool
    chain: list[ChainEntry] = Field(description="As frozen for the latest attempt, in order.")
    frozen_spec: dict[str, Any]
    origin: dict[str, Any] | None = Field(description="What the workspace started from.")
    pull_request: PullRequest | None


class EventFilter(Paging):
    after: int = Field(0, ge=0, lt=2**31, description="The last `seq` that the client has.")


class RunEvent(BaseModel):
    seq: int = Field(description="From 1, with no gaps.")
    ts: str = Field(json_schema_extra={"format": "date-time"})
    type: str
    data: dict[str, Any]


def _detail(run: "Run") -> RunDetail:
    run.refresh_from_db()  # Appending an event changes the row, not the instance.
    attempt = run.latest_attempt()
    chain, spec = masked_for_showing([attempt.chain, attempt.spec_body])
    built_ins = [ChainEntry(name=built_in.name, builtin=True) for built_in in run.built_ins]
    return RunDetail(
        **dict(RunSummary.of(run)),
        queue=run.queue,
        workspace_removed=run.workspace_removed,
        transcript_removed=run.transcript_removed,
        decisions_removed=run.decisions_removed,
        queued_reason=presence.why_queued(run) if run.state == State.QUEUED else None,
        chain=[*built_ins, *map(ChainEntry.of, chain)],
        frozen_spec=spec,
        origin=run.origin,
        pull_request=PullRequest.model_validate(run.pull_request) if run.pull_request else None,
    )


@router.get("/runs", response=Page[RunSummary])
def list_runs(request: SignedInRequest, query: Query[RunFilter]) -> Any:
    """Newest first."""
    found = queries.find_runs(
        states=query.state,
        spec=query.spec,
        driver=query.driver,
        author=query.author,
        scripted=query.scripted,
        denied=query.denied,
        text=query.q,
        viewer=request.user,
    )
    return query.rows(found, ["-created_at", "-id"], RunSummary.of)


@router.post("/runs", response={201: RunDetail})
def launch_run(
    request: SignedInRequest,
    response: HttpResponse,
    body: launching.Launch,
    key: HeaderEx[str | None, _KEY] = None,
) -> RunDetail:
    """`hooks` come after the spec's and only tighten: allows are ignored and rewrites deny."""
    launch = with_issue(launch=body, author=request.user)
    run, replayed = launching.launch_once(launch=launch, author=request.user, key=key, as_sent=body)
    if replayed:
        response["Idempotent-Replayed"] = "true"
    return _detail(run)


@router.post("/tour", response={201: RunDetail})
def launch_tour(request: SignedInRequest) -> RunDetail:
    """A scripted run that needs no key and no sandbox."""
    return _detail(tour.launch_tour(author=request.user))


@router.get("/runs/{run_id}", response=RunDetail)
def get_run(request: SignedInRequest, run_id: str) -> RunDetail:
    return _detail(queries.get_run(run_id=run_id, viewer=request.user))


@router.delete("/runs/{run_id}", response={204: None})
def delete_run(request: SignedInRequest, run_id: str) -> None:
    """Removes an ended run with all that it stored. Workers then remove its folders."""
    run_deletion.delete_run(run_id=run_id, author=request.user)


@router.post("/runs/{run_id}/cancel", response=RunDetail)
def cancel_run(request: SignedInRequest, run_id: str) -> RunDetail:
    """No call is allowed from now on. The state is `cancelled` once the agent has ended."""
    return _detail(launching.cancel_run(run_id=run_id, author=request.user))


@router.post("/runs/{run_id}/messages", response=RunDetail)
def send_message(request: SignedInRequest, run_id: str, body: conversation.NewMessage) -> RunDetail:
    """A live agent reads it after its present call. A run that has ended resumes with it."""
    return _detail(conversation.send_message(run_id=run_id, message=body, author=request.user))


@router.post("/runs/{run_id}/messages/{seq}/withdraw", response=RunDetail)
def withdraw_message(request: SignedInRequest, run_id: str, seq: int) -> RunDetail:
    """Takes back an unread message, named by the `seq` of its `user_message` event."""
    return _detail(conversation.withdraw_message(run_id=run_id, seq=seq, author=request.user))


@router.post("/runs/{run_id}/interrupt", response=RunDetail)
def interrupt_run(request: SignedInRequest, run_id: str) -> RunDetail:
    """Ends the turn. Unless a new message follows, the run then ends as `stopped`."""
    return _detail(conversation.interrupt_run(run_id=run_id, author=request.user))


@router.put("/runs/{run_id}/mode", response=RunDetail)
def switch_mode(request: SignedInRequest, run_id: str, body: conversation.ModeSwitch) -> RunDetail:
    """Holds from the next call. An autonomous run keeps its mode."""
    return _detail(conversation.switch_mode(run_id=run_id, switch=body, author=request.user))


@router.get("/runs/{run_id}/events", response=Page[RunEvent])
def list_events(request: SignedInRequest, run_id: str, query: Query[EventFilter]) -> Any:
    """The same objects as the run's WebSocket sends."""
    events = transcript.list_events(
        run_id=queries.get_run(run_id=run_id, viewer=request.user).id, after=query.after
    )
    return query.rows(events, ["seq"], lambda event: event.frame())


@router.get("/runs/{run_id}/transcript.jsonl", openapi_extra=gives(JSON_LINES))
def download_transcript(request: SignedInRequest, run_id: str) -> StreamingHttpResponse:
    """A line for each call, and for the result of each call that ran."""
    run = queries.get_run(run_id=run_id, viewer=request.user)
    if run.decisions_removed:
        raise NotFound("This run's transcript and decisions were removed by retention.")
    return streamed(downloads.transcript_lines(run=run), "transcript.jsonl", JSON_LINES)


@router.get("/runs/{run_id}/audit.log", openapi_extra=gives("text/plain"))
def download_audit_log(request: SignedInRequest, run_id: str) -> StreamingHttpResponse:
    """What the run's `audit_log` hooks wrote."""
    run = queries.get_run(run_id=run_id, viewer=request.user)
    if run.transcript_removed:
        raise NotFound("This run's audit log was removed with its transcript, by retention.")
    if not downloads.has_audit_log(run=run):
        raise NotFound("This run has no audit log, as none of its hooks is an audit_log.")
    return streamed(downloads.audit_lines(run=run), "audit.log", "text/plain")
