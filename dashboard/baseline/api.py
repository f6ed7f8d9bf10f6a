from datetime import datetime
from typing import TYPE_CHECKING

from ninja import Router
from pydantic import Field

from dashboard.ui.signed_in import SignedInRequest
from sessions.configuration import baseline
from sessions.specs.baseline import BaselineDefinition

if TYPE_CHECKING:
    from hooks_registry.models import Actor
    from sessions.models import Baseline

router = Router(tags=["Baseline"])


class BaselineBody(BaselineDefinition):
    revision: int | None = Field(None, description="Refuse if it is no longer current.")
    author: str | None = Field(None, description="Ignored.")
    updated_at: datetime | None = Field(None, description="Ignored.")
    warnings: list[str] = Field([], description="Ignored.")


class StoredBaseline(BaselineDefinition):
    revision: int = Field(description="0 until a baseline is saved.")
    author: str | None = None
    updated_at: datetime | None = None
    warnings: list[str] = Field(description="What keeps runs from starting under it.")

    @classmethod
    def of(cls, stored: "Baseline", viewer: "Actor") -> "StoredBaseline":
        return cls(
            **stored.body,
            revision=stored.revision,
            author=str(stored.author) if stored.author else None,
            updated_at=stored.updated_at,
            warnings=baseline.baseline_warnings(stored.definition, viewer=viewer),
        )


@router.get("/baseline", response=StoredBaseline)
def get_baseline(request: SignedInRequest) -> StoredBaseline:
    """What holds for every run, whatever its spec says."""
    return StoredBaseline.of(baseline.get_baseline(), viewer=request.user)


@router.put("/baseline", response=StoredBaseline)
def put_baseline(request: SignedInRequest, body: BaselineBody) -> StoredBaseline:
    """Replaces the baseline, for every run and follow-up that starts from now on.

    Without `own_sessions`, that switch stays as it is.
    """
    given = body.model_dump(include=set(BaselineDefinition.model_fields))
    if "own_sessions" not in body.model_fields_set:
        given["own_sessions"] = baseline.current_baseline().own_sessions
    definition = BaselineDefinition.parse(given)
    return StoredBaseline.of(
        baseline.update_baseline(
            definition=definition, author=request.user, based_on=body.revision
        ),
        viewer=request.user,
    )
