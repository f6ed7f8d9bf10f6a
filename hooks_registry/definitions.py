"""A hook as files, forms and the API describe it."""

from dataclasses import replace
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from hooks_registry.builtins import RESERVED_NAMES
from hooks_registry.catalogue import kinds
from hooks_registry.kind import Config, Surroundings
from hooks_registry.links import Link
from hooks_registry.schema import Name, Schema


class HookDefinition(Schema):
    name: Name = Field(description="Shown with every decision that this hook makes.")
    kind: str
    description: str = Field("", max_length=500, description="Why this hook exists.")
    config: dict[str, Any] = Field(default_factory=dict, validate_default=True)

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
        return typed.model_dump(mode="json")

    def typed_config(self) -> Config:
        return kinds()[self.kind].config.model_validate(self.config)


class ChainedHook(Schema):
    """A hook at one version, as a spec or a launch attaches it. Attempts store these."""

    definition: HookDefinition
    version: int | None = None
    observe: bool = False
    tighten_only: bool = False

    def link(self, surroundings: Surroundings) -> Link:
        built = kinds()[self.definition.kind].build(self.definition.typed_config(), surroundings)
        return replace(
            built,
            name=self.definition.name,
            version=self.version,
            observe=self.observe,
            tighten_only=self.tighten_only,
        )
