"""A call to try on a hook, and an example: such a call with the verdict that it should get."""

import json
from typing import Any, Literal

from pydantic import Field, JsonValue, ValidationInfo, field_validator

from hooks_registry.facts.tools import spelt_right
from hooks_registry.registry.schema import Schema

MAX_EXAMPLES = 200
MAX_EARLIER_STEPS = 30
MAX_INPUT = 200_000
"""Characters of one input or result, as JSON."""

Said = Literal["pass", "approve", "rewrite", "ask", "deny", "stop", "block"]
"""What one hook does with a call. Only a result, a prompt or the agent's stop can be blocked."""
LET_THROUGH = ("pass", "approve", "rewrite")

TrialEvent = Literal["PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop"]
TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


class TrialStep(Schema):
    """One thing that happens in an imagined run: a call, a prompt, or the agent's stop."""

    event: TrialEvent = Field(
        "PreToolUse",
        exclude_if=lambda event: event == "PreToolUse",
        description="For PostToolUse and PostToolUseFailure, the call is judged before its result.",
    )
    tool_name: str = Field("", max_length=200, validate_default=True)
    tool_input: dict[str, JsonValue] = {}
    agent: str = Field("", max_length=64, description="A subagent's name. Empty: the main agent.")
    cwd: str = Field("", max_length=4096, description="Empty: the workspace, which is /workspace.")
    result: JsonValue = Field(
        None,
        exclude_if=lambda result: result is None,
        description="The tool's response, or a failure's error. For Bash, text is its stdout.",
    )
    prompt: str = Field("", max_length=MAX_INPUT, exclude_if=lambda prompt: not prompt)

    @field_validator("tool_name")
    @classmethod
    def _one_tool(cls, typed: str, info: ValidationInfo) -> str:
        if "event" not in info.data or (info.data["event"] not in TOOL_EVENTS and not typed):
            return ""
        if info.data["event"] not in TOOL_EVENTS:
            raise ValueError(f"{info.data['event']} has no tool. Leave this out.")
        names = spelt_right([typed.strip()]) if typed.strip() else []
        if len(names) != 1:
            raise ValueError("Name one tool, such as Bash or mcp__db__query.")
        return names[0]

    @field_validator("tool_input", "result")
    @classmethod
    def _not_too_long(cls, value: Any, info: ValidationInfo) -> Any:
        if len(json.dumps(value, ensure_ascii=False)) > MAX_INPUT:
            what = "A result" if info.field_name == "result" else "An input"
            raise ValueError(f"{what} has at most {MAX_INPUT:,} characters.")
        return value

    @field_validator("result", "prompt")
    @classmethod
    def _fits_the_event(cls, value: Any, info: ValidationInfo) -> Any:
        events = TOOL_EVENTS[1:] if info.field_name == "result" else ("UserPromptSubmit",)
        if value not in (None, "") and info.data.get("event", events[0]) not in events:
            raise ValueError(f"No hook would see this. Set event to {' or '.join(events)}.")
        return value

    def __str__(self) -> str:
        if self.event not in TOOL_EVENTS:
            return f"{self.event} {self.prompt:.500}".strip()
        by = f" by {self.agent}" if self.agent else ""
        call = f"{self.tool_name}{by} {json.dumps(self.tool_input):.500}"
        return call if self.event == "PreToolUse" else f"{self.event} of {call}"


class Trial(TrialStep):
    """A step to try, with the steps that came before it in the same run."""

    after: list[TrialStep] = Field(
        [],
        max_length=MAX_EARLIER_STEPS,
        exclude_if=lambda steps: not steps,
        description="What happened earlier in the run, in order. A question counts as approved.",
    )

    @property
    def steps(self) -> list[TrialStep]:
        return [*self.after, self]

    @property
    def key(self) -> str:
        """Text that is equal for two trials of the same steps."""
        return json.dumps(self.model_dump(include=set(Trial.model_fields)), sort_keys=True)


class Example(Trial):
    verdict: Literal["allow"] | Said = Field(
        description="allow holds if the call gets through. pass (the hook has no say), approve "
        "(it answers allow) and rewrite each want one way of getting through. block is for the "
        "events other than PreToolUse."
    )

    @field_validator("verdict", mode="before")
    @classmethod
    def _a_verdict(cls, typed: Any, info: ValidationInfo) -> Any:
        known = verdicts_at(info.data.get("event", "PostToolUse"))
        if (verdict := str(typed).strip().lower()) not in known:
            raise ValueError(f"Write one of: {', '.join(known)}.")
        return verdict

    def holds(self, said: str) -> bool:
        return said == self.verdict or (self.verdict == "allow" and said in LET_THROUGH)


def verdicts_at(event: str) -> tuple[str, ...]:
    """The verdicts that an example of this event may want."""
    if event not in TOOL_EVENTS:
        return ("allow", "block", "stop", "pass")
    of_a_call = ("allow", "ask", "deny", "stop", *LET_THROUGH)
    return of_a_call if event == "PreToolUse" else (*of_a_call, "block")
