"""A hook as files, forms and the API describe it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, NoReturn, Self, cast

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import InitErrorDetails

from hooks_registry.builtins import RESERVED_NAMES
from hooks_registry.calls import Call
from hooks_registry.facts.tools import names_a_push
from hooks_registry.kind import Config, Surroundings
from hooks_registry.links import HookFault, Link
from hooks_registry.registry.approvers import Approvers
from hooks_registry.registry.catalogue import Unavailable, kind_named, kinds
from hooks_registry.registry.examples import MAX_EXAMPLES, Example
from hooks_registry.registry.schema import Name, Schema


class HookDefinition(Schema):
    """A named configuration of a hook kind, which specs use by that name."""

    name: Name = Field(description="Shown with every decision that this hook makes.")
    kind: str
    description: str = Field("", max_length=500, description="Why this hook exists.")
    approvers: Approvers | None = Field(
        None,
        exclude_if=lambda approvers: approvers is None,
        description="Who must approve when this hook asks. If not set, any one operator may.",
    )
    config: dict[str, Any] = Field(default_factory=dict, validate_default=True)
    examples: list[Example] | None = Field(
        None,
        max_length=MAX_EXAMPLES,
        exclude_if=lambda examples: examples is None,
        description="Calls with their wanted verdicts. They are no part of a version, and a save "
        "that leaves them out keeps the stored ones.",
    )

    @field_validator("name")
    @classmethod
    def _not_reserved(cls, name: str) -> str:
        if name in RESERVED_NAMES:
            raise ValueError(f"{name} is a built-in's name. Choose another.")
        return name

    @field_validator("kind")
    @classmethod
    def _known(cls, kind: str) -> str:
        if kind not in kinds():
            raise ValueError(f"There is no kind {kind}. The kinds are: {', '.join(kinds())}.")
        return kind

    @field_validator("config", mode="before")
    @classmethod
    def _fits_the_kind(cls, config: Any, info: ValidationInfo) -> Any:
        if "kind" not in info.data:
            return {}
        typed = kinds()[info.data["kind"]].config.model_validate({} if config is None else config)
        if flaws := [
            InitErrorDetails(type="value_error", loc=where, input=None, ctx={"error": flaw})
            for where, flaw in typed.flaws()
        ]:
            raise ValidationError.from_exception_data(type(typed).__name__, flaws)
        return typed.model_dump(mode="json")

    @classmethod
    def stored(cls, body: Mapping[str, Any]) -> Self:
        """Load a definition that was valid when it was saved, even if it no longer is."""
        try:
            return cls.model_validate(body)
        except ValidationError:
            examples = [*map(Example.parse, body.get("examples") or ())] or None
            approvers = Approvers.parse(body["approvers"]) if body.get("approvers") else None
            typed = {"examples": examples, "approvers": approvers}
            return cast(Self, cls.model_construct(**{**body, **typed}))

    def with_examples(self, examples: list[Example] | None) -> Self:
        return self.model_copy(update={"examples": examples})

    @property
    def runs_code(self) -> bool:
        return kind_named(self.kind).runs_code

    @property
    def judges_pushes(self) -> bool:
        """Whether it names PushBranch, in its tools, its matcher or its code."""
        return names_a_push(str(self.config))

    @property
    def flaws(self) -> list[str]:
        """The entries that can never match. Only a stored hook has any, as saving refuses them."""
        return [flaw for _, flaw in self.typed_config().flaws()]

    def summary(self) -> str:
        """What it does, for a list. Only its author can say that of a function."""
        described = self.description if self.kind == "function" else ""
        return described or self.typed_config().summary()

    def typed_config(self) -> Config:
        try:
            return kind_named(self.kind).config.model_validate(self.config)
        except ValidationError:
            return Unavailable()


def _as_stored(value: Any) -> Any:
    return HookDefinition.stored(value) if isinstance(value, dict) else value


HookOrigin = Literal["baseline", "spec", "launch"]


class ChainedHook(Schema):
    """A hook at one version, as the baseline, a spec or a launch attaches it. Attempts store it."""

    definition: Annotated[HookDefinition, BeforeValidator(_as_stored)]
    version: int | None = None
    observe: bool = False
    tighten_only: bool = False
    origin: HookOrigin = Field(
        default_factory=lambda given: "launch" if given.get("tighten_only") else "spec"
    )

    def link(self, surroundings: Surroundings) -> Link:
        config = self.definition.typed_config()
        try:
            if isinstance(config, Unavailable):
                raise HookFault("needs a package that is missing or has changed")
            built = kind_named(self.definition.kind).build(config, surroundings)
        except Exception as error:
            if not self.definition.runs_code and not isinstance(error, HookFault):
                raise
            built = _failing(error)
        return self.placed(built)

    def placed(self, built: Link) -> Link:
        """The link with this hook's name, version and say in the chain."""
        return replace(
            built,
            name=self.definition.name,
            version=self.version,
            observe=self.observe,
            tighten_only=self.tighten_only,
            may_rewrite=self.origin == "baseline",
            judges_pushes=self.definition.judges_pushes,
            approvers=self.definition.approvers,
        )


def _failing(error: Exception) -> Link:
    """A link that denies each call, and fails the run at its first prompt."""

    def fail(given: Call | Mapping[str, Any]) -> NoReturn:
        raise error

    return Link(judge=fail, reactors={"UserPromptSubmit": fail})
