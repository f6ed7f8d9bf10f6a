"""A call to try on a hook, and an example: such a call with the verdict that it should get."""

import json
from typing import Any, Literal

from pydantic import Field, JsonValue, field_validator

from hooks_registry.facts.tools import spelt_right
from hooks_registry.registry.schema import Schema

MAX_EXAMPLES = 200
MAX_INPUT = 200_000
"""Characters of one input, as JSON."""

Said = Literal["pass", "approve", "rewrite", "ask", "deny", "stop"]
"""What one hook does with a call."""
LET_THROUGH = ("pass", "approve", "rewrite")


class Trial(Schema):
    tool_name: str = Field(min_length=1, max_length=200)
    tool_input: dict[str, JsonValue] = {}
    agent: str = Field("", max_length=64, description="A subagent's name. Empty: the main agent.")
    cwd: str = Field("", max_length=4096, description="Empty: the workspace, which is /workspace.")

    @field_validator("tool_name")
    @classmethod
    def _one_tool(cls, typed: str) -> str:
        names = spelt_right([typed.strip()])
        if len(names) != 1:
            raise ValueError("Name one tool, such as Bash or mcp__db__query.")
        return names[0]

    @field_validator("tool_input")
    @classmethod
    def _not_too_long(cls, tool_input: dict[str, Any]) -> dict[str, Any]:
        if len(json.dumps(tool_input, ensure_ascii=False)) > MAX_INPUT:
            raise ValueError(f"An input has at most {MAX_INPUT:,} characters.")
        return tool_input

    @property
    def key(self) -> str:
        """Text that is equal for two trials of the same call."""
        return json.dumps([self.tool_name, self.tool_input, self.agent, self.cwd], sort_keys=True)


class Example(Trial):
    verdict: Literal["allow"] | Said = Field(
        description="allow holds if the call gets through. pass (the hook has no say), approve "
        "(it answers allow) and rewrite each want one way of getting through."
    )

    @field_validator("verdict", mode="before")
    @classmethod
    def _a_verdict(cls, typed: Any) -> Any:
        known = ("allow", "ask", "deny", "stop", *LET_THROUGH)
        if (verdict := str(typed).strip().lower()) not in known:
            raise ValueError(f"Write one of: {', '.join(known)}.")
        return verdict

    def holds(self, said: str) -> bool:
        return said == self.verdict or (self.verdict == "allow" and said in LET_THROUGH)
