from datetime import datetime
from typing import Any, Literal

from ninja import Query, Router
from pydantic import BaseModel, Field

from dashboard.api.paging import Page, Paging
from dashboard.api.schemas import PlainText
from dashboard.denials.api import Denial
from dashboard.runs.api import RunSummary
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.calls import Verdict
from hooks_registry.errors import Invalid
from hooks_registry.record.records import ReactionRecord
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.registry.examples import Said, Trial
from hooks_registry.registry.schema import Schema
from sessions.configuration import hooks
from sessions.configuration.hooks import get_hook
from sessions.review.tuning import services
from sessions.review.tuning.explaining import explain
from sessions.review.tuning.passes import Pass
from sessions.specs.definition import SpecDefinition

router = Router(tags=["Tuning"])


class Explained(Denial):
    passes: list[Pass] = Field([], description="The whole chain, with the hooks not reached.")
    reactions: list[ReactionRecord] = Field(
        [], description="What hooks printed or remembered when the call's result came."
    )


class BenchBody(Schema):
    call: Trial
    spec: SpecDefinition | None = Field(None, description="Without one, `hooks` judge alone.")
    hooks: list[HookDefinition] = Field(
        [], max_length=100, description="Drafts, in place of the spec's hooks of the same name."
    )
    run_code: bool = Field(False, description="Run the hooks that are code. Only for admins.")


class JudgedStep(BaseModel):
    said: Said | Literal["fault"] = Field(description="In the words of an example's `verdict`.")
    hook: str | None
    reason: str
    context: list[str] = Field(description="What the hooks told the model.")
    logs: dict[str, str] = Field(description="What each hook printed.")
    states: dict[str, dict[str, Any]] = Field(description="What each hook remembers afterwards.")


class Judged(BaseModel):
    verdict: Verdict = Field(description="A block, or a hook that fails, counts as `deny`.")
    hook: str | None
    reason: str
    tool_name: str
    tool_input: dict[str, Any]
    passes: list[Pass]
    untried: list[str] = Field(description="Hooks that run code, and were left out.")
    steps: list[JudgedStep] = Field(
        description="Those in `after`, and then the call. They end early where a hook fails."
    )

    @classmethod
    def of(cls, result: services.Result) -> "Judged":
        tried = result.tried
        return cls(
            verdict=tried.verdict,
            hook=tried.hook,
            reason=tried.reason,
            tool_name=tried.decision.tool_name if tried.decision else "",
            tool_input=tried.decision.tool_input if tried.decision else {},
            passes=result.passes,
            untried=result.untried,
            steps=[JudgedStep(**vars(played)) for played in result.steps],
        )


class Version(BaseModel):
    version: int
    author: str
    created_at: datetime
    run_count: int
    definition: dict[str, Any] = Field(description="PUT this to restore it.")

    @classmethod
    def of(cls, row: Any) -> "Version":
        about = {"author": str(row.author), "created_at": row.created_at, "definition": row.body}
        return cls(version=row.number, run_count=row.run_count, **about)


@router.get("/decisions/{decision_id}", response=Explained)
def explain_decision(request: SignedInRequest, decision_id: int) -> Explained:
    """The id is that of a denial, or in the data of a `decision` event."""
    explanation = explain(decision_id=decision_id, viewer=request.user)
    return Explained.model_validate(explanation.decision).model_copy(
        update={"passes": explanation.passes, "reactions": explanation.reactions}
    )


@router.post("/bench", response=Judged)
def try_call(request: SignedInRequest, body: BenchBody) -> Judged:
    """Judges a call by unsaved drafts. It runs no tool and stores nothing."""
    if body.spec is None and not body.hooks:
        raise Invalid.field("hooks", "Give a spec, or at least one hook.")
    for draft in body.hooks if body.spec else ():
        if body.spec and all(use.name != draft.name for use in body.spec.hooks):
            raise Invalid.field("hooks", f"The spec does not use {draft.name}. List it there.")
    opened = services.open_bench(author=request.user, run_code=body.run_code)
    result = services.try_call(bench=opened, trial=body.call, spec=body.spec, drafts=body.hooks)
    return Judged.of(result)


@router.get("/hooks/{name}/versions", response=Page[Version])
def list_hook_versions(request: SignedInRequest, name: PlainText, query: Query[Paging]) -> Any:
    return query.rows(
        hooks.list_versions(hook=get_hook(name=name), viewer=request.user), ["-number"], Version.of
    )


@router.get("/hooks/{name}/versions/{number}/runs", response=Page[RunSummary])
def list_runs_of_version(
    request: SignedInRequest, name: PlainText, number: int, query: Query[Paging]
) -> Any:
    version = hooks.get_version(hook=get_hook(name=name), number=number)
    return query.rows(
        hooks.runs_of(version=version, viewer=request.user), ["-created_at", "id"], RunSummary.of
    )
