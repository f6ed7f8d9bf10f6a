"""What to replay, and over which runs."""

from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field, field_validator

from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.registry.schema import Name, Schema, once_each
from sessions.base.days import Days
from sessions.models import Run, Spec
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition


class OpenedOn(Schema):
    """What a draft's form was opened on, and so what saving the draft may replace."""

    name: Name | None = Field(None, description="None on the form of a new hook or spec.")
    number: int = Field(0, description="The hook's version, or the spec's revision.")


class ReplayRequest(Days):
    spec: Name | None = Field(
        None,
        description="Its runs are replayed, by default through it as it now is. Needed unless "
        "`baseline` is given.",
    )
    hooks: list[HookDefinition] = Field(
        [],
        max_length=200,
        description="Drafts to add, or to replace hooks by name. Enforced in `spec`. The runs of "
        "every other spec that uses one are replayed too.",
    )
    draft_spec: SpecDefinition | None = Field(None, description="In place of the stored spec.")
    baseline: BaselineDefinition | None = Field(
        None, description="In place of the stored baseline. The runs of every spec are replayed."
    )
    baseline_revision: int | None = Field(
        None, ge=0, description="The revision that saving may replace. By default, the present one."
    )
    runs: list[UUID] = Field([], max_length=500, description="Only these of the specs' runs.")
    enforce_observed: bool = Field(False, description="Judge observing hooks as if enforced.")
    opened_on: OpenedOn | None = Field(None, description="For saving from the replay's page.")

    _once_each = field_validator("hooks")(once_each)

    @property
    def replaces_spec(self) -> str | None:
        """The stored spec that saving `draft_spec` replaces. None where it creates one."""
        if self.opened_on:
            return self.opened_on.name
        return self.spec if self.draft_spec and self.draft_spec.name == self.spec else None

    def may_replace_hook(self, name: str) -> bool:
        """The form of a new hook replaces none, whatever name was typed."""
        return self.opened_on is None or self.opened_on.name == name

    def runs_of(self, spec: Spec) -> QuerySet[Run]:
        """Whole runs, by the day of their launch: hooks that count need every call."""
        runs = Run.objects.filter(spec=spec, **self.moments("created_at"))
        return runs.filter(id__in=self.runs) if self.runs else runs
