"""Denies, allows, asks about, rewrites or stops the calls that match some conditions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from pydantic import Field, JsonValue, ValidationInfo, field_validator

from hooks_registry.calls import PASS, Answer, Call
from hooks_registry.errors import Location
from hooks_registry.facts.tools import PUSH_BRANCH, ToolNames, tool_flaw
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Link
from hooks_registry.matching.call_patterns import CallPattern
from hooks_registry.matching.condition_flaws import condition_flaws
from hooks_registry.matching.conditions import Condition
from hooks_registry.matching.earlier_calls import EarlierCall, EarlierCallTest

_VERBS = {
    "deny": "Denies",
    "allow": "Allows",
    "ask": "Asks about",
    "rewrite": "Rewrites",
    "stop": "Stops the turn at",
    "context": "Adds context to",
}
_CALLERS = {"any": "", "main": " by the main agent", "subagents": " by subagents"}


class Rule(Config):
    tools: ToolNames = Field(
        [],
        description="Names or globs. Leave empty for all the agent's tools. PushBranch is a "
        "person's push, with the fields branch, url and files.",
        examples=[["Write", "Edit"]],
    )
    agent: Literal["any", "main", "subagents"] = Field(
        "any", title="Called by", description="Whose calls the rule applies to."
    )
    match: list[Condition] = Field(
        [],
        title="Conditions",
        description="All must hold. With none, every such call matches. The field text is what "
        "a tool would put in a file. For Bash, program, arguments, argument and package test each "
        "command in the line. For a value such as *.lock, choose the test Glob.",
    )
    after: EarlierCall | None = Field(
        None,
        title="An earlier call",
        description="The rule applies only once such a call was allowed in the run.",
        exclude_if=lambda after: after is None,
    )
    action: Literal["deny", "allow", "ask", "rewrite", "stop", "context"] = Field(
        "deny", description="What happens to a matching call."
    )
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

    context: str = Field(
        "",
        title="Context for the model",
        max_length=10_000,
        description="Told with every matching call. The action Context does nothing else.",
        validate_default=True,
    )

    @field_validator("context")
    @classmethod
    def _goes_with_its_action(cls, context: str, info: ValidationInfo) -> str:
        if info.data.get("action") == "context" and not context.strip():
            raise ValueError("Write what the model should be told.")
        return context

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

    def flaws(self) -> Iterator[tuple[Location, str]]:
        yield from _flaws(self.tools, self.match)
        if PUSH_BRANCH in self.tools and self.action == "rewrite":
            yield ("action",), "A push cannot be rewritten. Deny it, or ask about it."
        if self.tools == [PUSH_BRANCH] and self.agent == "subagents":
            yield ("agent",), "A person pushes, so this would never apply. Choose Any."
        if after := self.after:
            yield from ((("after", *at), flaw) for at, flaw in _flaws(after.tools, after.match))
            if not (after.tools or after.match):
                yield ("after", "tools"), "Name the earlier call's tools, or give it a condition."

    def summary(self) -> str:
        calls = f"{' and '.join(self.tools) or 'all'} calls{_CALLERS[self.agent]}"
        where = " where " + " and ".join(map(str, self.match)) if self.match else ""
        setting = f", setting {', '.join(self.set)}" if self.set else ""
        after = f", after {self.after}" if self.after else ""
        return f"{_VERBS[self.action]} {calls}{where}{setting}{after}."


def _flaws(tools: list[str], match: list[Condition]) -> Iterator[tuple[Location, str]]:
    yield from ((("tools",), flaw) for flaw in map(tool_flaw, tools) if flaw)
    yield from ((("match", *at), flaw) for at, flaw in condition_flaws(match, tools))


def build(config: Rule, surroundings: Surroundings) -> Link:
    allowing = config.action == "allow"
    pattern = CallPattern(config.tools, config.match, surroundings, allowing=allowing)
    usual_reason = config.reason or f"A rule applies: {config.summary()}"

    def judge(call: Call) -> Answer:
        if config.agent not in ("any", "main" if call.agent_id is None else "subagents"):
            return PASS
        if not pattern.matches(call, whole_line=allowing):
            if config.action in ("allow", "context") or not (why := pattern.doubt(call)):
                return PASS
            said = f"A rule may apply, but {why}. Write the commands out plainly."
            return Answer("ask", said, unsure=config.action != "ask")
        if config.action == "context":
            return Answer(context=config.context)
        named = ", ".join(pattern.packages(call))
        reason = f"{usual_reason} This is about {named:.300}." if named else usual_reason
        if config.action == "rewrite":
            new_input = {**call.tool_input, **config.set}
            return Answer(reason=reason, new_input=new_input, context=config.context)
        return Answer(config.action, reason, context=config.context)

    if config.after is None:
        return Link(judge=judge)
    earlier = EarlierCallTest(config.after, surroundings, allowing=allowing)
    happened = {"after": str(config.after)}

    def judge_after(call: Call) -> Answer:
        # If the rule was edited before a follow-up, what it saw until then still tightens.
        if call.state == happened or (call.state.get("after") and not allowing):
            return judge(call)
        if not earlier.is_met(call):
            return PASS
        # One line can both read a file and send it.
        at_once = config.match and not allowing and earlier.is_met_by_its_files(call)
        return replace(judge(call) if at_once else PASS, state=happened)

    return Link(judge=judge_after, keeps_state=True)


KIND = Kind(
    name="rule",
    title="Rule",
    description="Denies, allows, asks about, rewrites or stops calls by tool and input.",
    config=Rule,
    build=build,
)
