from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self
from uuid import UUID

from django.http import StreamingHttpResponse
from ninja import Query, Router
from pydantic import BaseModel, ConfigDict, Field

from dashboard.api.files import JSON_LINES, gives, streamed
from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import PlainText
from dashboard.api.spreadsheets import csv_lines
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.calls import Verdict
from hooks_registry.decisions import Source
from hooks_registry.record.records import StepRecord
from sessions.configuration.specs import enforce_hook
from sessions.models.choices import MAIN_AGENT, NextAction
from sessions.review.denials import services
from sessions.review.denials.next_actions import follow
from sessions.review.denials.services import DenialFilter, find_denials
from sessions.runs.queries import get_run

if TYPE_CHECKING:
    from hooks_registry.models import Actor
    from sessions.models import GroupedDenial

router = Router(tags=["Denials"])


class SingleDenialPaging(DenialFilter, Paging):
    pass


class Denial(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    run_id: UUID
    seq: int = Field(description="Of the decision's event.")
    ts: datetime
    verdict: Verdict
    hook: str | None
    version: int | None
    reason: str
    source: Source
    answered_by: str | None
    tool_name: str
    tool_input: dict[str, Any] = Field(description="The final input.")
    first_input: dict[str, Any] | None = Field(description="Null unless it was rewritten.")
    tool_use_id: str | None
    agent_id: str | None = Field(description="Null for the main agent.")
    agent_type: str | None
    steps: list[StepRecord] = Field(description="What each hook said.")


class GroupPaging(services.GroupFilter, Paging):
    pass


class DenialPaging(services.Narrowing, Paging):
    pass


class DenialExport(services.GroupFilter):
    group: int | None = Field(None, ge=1, lt=2**63, description="Only this group's denials.")
    run: UUID | None = None
    scripted: bool | None = Field(None, description="Whether its run was scripted.")

    def members(self, viewer: "Actor") -> Iterator["GroupMember"]:
        found = services.every_denial(
            query=self, group_id=self.group, run_id=self.run, scripted=self.scripted, viewer=viewer
        )
        return map(GroupMember.of, found)


class Group(BaseModel):
    """Totals are of the denials that the filters leave."""

    id: int
    observed: bool
    hook: str | None
    source: str
    tool_name: str
    shape: str
    reason: str = Field(description="The start of the latest.")
    count: int
    scripted: int = Field(description="How many came from scripted runs.")
    first_seen: datetime | None
    last_seen: datetime | None
    trend: list[int] = Field(description="A count a day, for 14 days up to `until` or today.")
    sequels: dict[NextAction, int] = Field(description="What agents did next, in runs that ended.")
    review: services.ReviewVerdict | None
    note: str
    reviewed_by: str | None
    reviewed_at: datetime | None
    since_review: int
    revision: int = Field(description="Of its review.")

    @classmethod
    def all_of(cls, groups: list[Any], within: services.Narrowing, viewer: "Actor") -> list[Self]:
        trends = services.trends(groups=groups, within=within, viewer=viewer)
        plain = ("id", "observed", "source", "tool_name", "shape", "reason", "note", "reviewed_at")
        return [
            cls(
                **{name: getattr(group, name) for name in plain},
                hook=group.hook or None,
                count=group.total_count,
                scripted=group.total_scripted,
                first_seen=group.total_first_at,
                last_seen=group.total_last_at,
                trend=trends[group.pk],
                sequels={sequel: getattr(group, f"total_{sequel}") for sequel in NextAction},
                review=group.review or None,
                reviewed_by=group.reviewed_by and str(group.reviewed_by),
                since_review=group.since_review,
                revision=group.revision,
            )
            for group in groups
        ]


class GroupMember(BaseModel):
    decision_id: int
    ts: datetime
    observed: bool
    hook: str | None
    version: int | None
    source: str
    reason: str
    tool_name: str
    shape: str
    tool_input: dict[str, Any]
    agent: str
    spec: str
    run_id: UUID
    scripted: bool
    sequel: NextAction | None = Field(description="Null until it is known, and if `observed`.")
    next_tool_name: str | None
    next_tool_input: dict[str, Any] | None
    next_verdict: str | None
    group_id: int
    review: services.ReviewVerdict | None
    note: str
    person: str = Field(description="Who launched the run.")

    @classmethod
    def of(cls, denial: "GroupedDenial") -> Self:
        decision, group, after = denial.decision, denial.group, denial.next_call
        return cls(
            decision_id=decision.pk,
            ts=decision.ts,
            observed=group.observed,
            hook=group.hook or None,
            version=denial.version,
            source=group.source if group.observed else decision.source,
            reason=denial.reason,
            tool_name=decision.tool_name,
            shape=group.shape,
            tool_input=decision.tool_input,
            agent=decision.agent_type or MAIN_AGENT,
            spec=decision.run.spec.name,
            run_id=decision.run_id,
            scripted=decision.run.scripted,
            sequel=NextAction(denial.sequel) if denial.sequel else None,
            next_tool_name=after.tool_name if after else None,
            next_tool_input=after.tool_input if after else None,
            next_verdict=after.verdict if after else None,
            group_id=group.pk,
            review=services.ReviewVerdict(group.review) if group.review else None,
            note=group.note,
            person=str(decision.run.author),
        )


@router.get("/denials", response=Page[Denial])
def list_denials(request: SignedInRequest, query: Query[SingleDenialPaging]) -> Any:
    """Decisions that denied or stopped a call, in any run, newest first."""
    return query.rows(
        find_denials(query=query, viewer=request.user), ["-id"], Denial.model_validate
    )


@router.get("/runs/{run_id}/denials", response=Page[Denial])
def list_run_denials(
    request: SignedInRequest, run_id: str, query: Query[SingleDenialPaging]
) -> Any:
    """In the order in which they were made."""
    denials = find_denials(
        query=query, run_id=get_run(run_id=run_id, viewer=request.user).id, viewer=request.user
    )
    return query.rows(denials, ["id"], Denial.model_validate)


@router.get("/denial-groups", response=Page[Group])
def list_denial_groups(request: SignedInRequest, query: Query[GroupPaging]) -> Any:
    """Denials by hook and shape of input. Unreviewed groups come first."""
    page = query.rows(
        services.find_groups(query=query, viewer=request.user), query.order, lambda group: group
    )
    groups = services.load_groups(found=page["items"], within=query, viewer=request.user)
    return page | {"items": Group.all_of(groups, query, viewer=request.user)}


@router.get("/denial-groups/{group_id}", response=Group)
def get_denial_group(
    request: SignedInRequest, group_id: int, query: Query[services.Narrowing]
) -> Group:
    return Group.all_of(
        [services.get_group(group_id=group_id, within=query, viewer=request.user)],
        query,
        viewer=request.user,
    )[0]


@router.get("/denial-groups/{group_id}/denials", response=Page[GroupMember])
def list_group_denials(request: SignedInRequest, group_id: int, query: Query[DenialPaging]) -> Any:
    """Newest first, each with what the agent did next."""
    found = services.denials_of(
        group=services.get_group(group_id=group_id, viewer=request.user),
        within=query,
        viewer=request.user,
    )
    page = query.rows(found, ["-id"], lambda denial: denial)
    follow(page["items"])
    return page | {"items": list(map(GroupMember.of, page["items"]))}


@router.put("/denial-groups/{group_id}/review", response=Group)
def review_denial_group(request: SignedInRequest, group_id: int, body: services.Review) -> Group:
    group = services.review_group(group_id=group_id, review=body, author=request.user)
    return Group.all_of([group], services.Narrowing(), viewer=request.user)[0]


@router.delete("/denial-groups/{group_id}/review", response={204: None})
def reopen_denial_group(request: SignedInRequest, group_id: int) -> None:
    services.reopen_group(group_id=group_id, author=request.user)


@router.post("/specs/{name}/hooks/{hook}/enforce", response={204: None})
def enforce(request: SignedInRequest, name: PlainText, hook: PlainText) -> None:
    """A hook that observes in this spec decides from the next launch on."""
    enforce_hook(spec=name, hook=hook, author=request.user)


@router.get("/denials.csv", openapi_extra=gives("text/csv"))
def export_denials_csv(
    request: SignedInRequest, query: Query[DenialExport]
) -> StreamingHttpResponse:
    """A row for each denial, newest first."""
    rows = (member.model_dump() for member in query.members(viewer=request.user))
    return streamed(csv_lines(list(GroupMember.model_fields), rows), "denials.csv", "text/csv")


@router.get("/denials.jsonl", openapi_extra=gives(JSON_LINES))
def export_denials_jsonl(
    request: SignedInRequest, query: Query[DenialExport]
) -> StreamingHttpResponse:
    """A line for each denial, newest first."""
    lines = (f"{member.model_dump_json()}\n" for member in query.members(viewer=request.user))
    return streamed(lines, "denials.jsonl", JSON_LINES)
