"""What a scripted model says and calls, step by step."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, model_validator

SCRIPTS = Path(__file__).with_name("scripts")
SUBAGENT_TOOLS = ("Agent", "Task")
PLACEHOLDER = re.compile(r"\{(workspace|task|secret:\w+)\}")


class Fault(BaseModel):
    """An API failure that is served before its step is."""

    model_config = ConfigDict(extra="forbid")

    status: int | None = Field(default=None, ge=400, le=599)
    cut: bool = Field(default=False, description="Drop the connection halfway through the answer")
    times: int | None = Field(default=None, ge=1, description="Tries that fail; default: all")
    retry_after: int | None = Field(default=None, ge=0, description="The Retry-After header")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.cut == (self.status is not None):
            raise ValueError("A fault has either a status or cut: true.")
        return self


class ScriptedCall(BaseModel):
    __qualname__ = "Call"  # With the title, this keeps the name that the API has published.
    model_config = ConfigDict(extra="forbid", title="Call")

    tool: str = Field(min_length=1)
    input: dict[str, Any] = {}
    steps: list[Step] = Field(default=[], description="On an Agent call, the subagent's steps")

    @model_validator(mode="after")
    def _steps_have_a_subagent(self) -> Self:
        if self.steps and not (self.tool in SUBAGENT_TOOLS and self.input.get("prompt")):
            raise ValueError("Only an Agent call with a prompt can have steps.")
        return self


class Step(BaseModel):
    """One message of the model. With no calls, it ends the turn."""

    model_config = ConfigDict(extra="forbid")

    say: str = ""
    calls: list[ScriptedCall] = []
    pace: float = Field(default=0, ge=0, le=60, description="Seconds between chunks of text")
    fault: Fault | None = None


def script_names() -> list[str]:
    return sorted(path.stem for path in SCRIPTS.glob("*.yaml"))


def load_script(name: str) -> list[Step]:
    if name not in script_names():
        raise ValueError(f"No script is named {name!r}. Bundled: {', '.join(script_names())}.")
    return parse_steps(yaml.safe_load((SCRIPTS / f"{name}.yaml").read_bytes()))


def parse_steps(steps: Iterable[Step | Mapping[str, Any]]) -> list[Step]:
    return [Step.model_validate(step) for step in steps]


def fill(value: Any, values: Mapping[str, str]) -> Any:
    """Replace the placeholders that have a value, in every string inside `value`."""
    if isinstance(value, str):
        return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), value)
    if isinstance(value, dict):
        return {key: fill(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, values) for item in value]
    return value
