"""Denies, allows, asks about, rewrites or stops the calls that match some conditions."""

from typing import Literal

from pydantic import Field, JsonValue, ValidationInfo, field_validator

from hooks_registry.calls import PASS, Answer, Call
from hooks_registry.conditions import Condition
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Link
from hooks_registry.tools import ToolNames, selects

_VERBS = {
    "deny": "Denies",
    "allow": "Allows",
    "ask": "Asks about",
    "rewrite": "Rewrites",
    "stop": "Stops the turn at",
}
_CALLERS = {"any": "", "main": " by the main agent", "subagents": " by subagents"}


class Rule(Config):
    tools: ToolNames = Field(
        [], description="Names or globs. Leave empty for all tools.", examples=[["Write", "Edit"]]
    )
    agent: Literal["any", "main", "subagents"] = Field("any", title="Called by")
    match: list[Condition] = Field(
        [], title="Conditions", description="All must hold. With none, every such call matches."
    )
    action: Literal["deny", "allow", "ask", "rewrite", "stop"] = "deny"
    set: dict[str, JsonValue] = Field(
        {},
        title="New values",
        description="The input fields that a rewrite sets.",
        validate_default=True,
        json_schema_extra={"only_when": {"action": "rewrite"}},
    )
    reason: str = Field(
        "",
        max_length=2000,
        description="The model reads this, so say what to do instead.",
        examples=["Change pyproject.toml and run the lock command instead."],
    )

    @field_validator("set")
    @classmethod
    def _goes_with_rewrite(
        cls, values: dict[str, JsonValue], info: ValidationInfo
    ) -> dict[str, JsonValue]:
        action = info.data.get("action")
        if action == "rewrite" and not values:
            raise ValueError("A rewrite needs at least one field to set.")
        if action not in ("rewrite", None) and values:
            raise ValueError(f"Only a rewrite sets fields, and this rule's action is {action}.")
        return values

    def summary(self) -> str:
        calls = f"{' and '.join(self.tools) or 'all'} calls{_CALLERS[self.agent]}"
        where = " where " + " and ".join(map(str, self.match)) if self.match else ""
        setting = f", setting {', '.join(self.set)}" if self.set else ""
        return f"{_VERBS[self.action]} {calls}{where}{setting}."


def build(config: Rule, surroundings: Surroundings) -> Link:
    # Where a path could mean two files, an allow needs both to match and all else needs one.
    tests = [c.test(surroundings.workspace, every=config.action == "allow") for c in config.match]
    reason = config.reason or f"A rule applies: {config.summary()}"

    def judge(call: Call) -> Answer:
        caller = "main" if call.agent_id is None else "subagents"
        if config.agent not in ("any", caller) or not selects(config.tools, call.tool_name):
            return PASS
        if not all(test(call) for test in tests):
            return PASS
        if config.action == "rewrite":
            return Answer(reason=reason, new_input={**call.tool_input, **config.set})
        return Answer(config.action, reason)

    return Link(judge=judge)


KIND = Kind(
    name="rule",
    title="Rule",
    description="Denies, allows, asks about, rewrites or stops calls by tool and input.",
    config=Rule,
    build=build,
)
