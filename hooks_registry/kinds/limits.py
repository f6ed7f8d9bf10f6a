"""Caps a run's calls, and breaks loops of repeated or denied ones."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, field_validator

from hooks_registry.calls import PASS, Answer, Call, ToolInput, essence, same_input
from hooks_registry.facts.tools import AWAIT_COMMAND, PUSH_BRANCH, WITH_BASH, selects, spelt_right
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Link, Outcome

Count = Annotated[int, Field(ge=0, le=1_000_000)]

_FINISH = "Finish with what you have, and say what is left to do."
_THEN = {"deny": "denies", "stop": "stops the turn"}


class CallLimits(Config):
    model_config = ConfigDict(title="Limits")

    calls: Count = Field(1000, title="Calls per run", description="0 sets no limit.")
    per_tool: dict[str, Annotated[int, Field(ge=1, le=1_000_000)]] = Field(
        {},
        title="Tool limits",
        description="Calls per run, by a tool's name or a glob such as mcp__db__*.",
    )
    repeats: Count = Field(
        5,
        title="The same call in a row",
        description="How often one call may run with no other between. 0 sets no limit.",
    )
    action: Literal["deny", "stop"] = Field(
        "deny",
        title="Past these limits",
        description="Deny refuses the call. Stop also ends the turn.",
    )
    denials: Count = Field(
        5, title="Denials in a row", description="Whichever hook denied. 0 sets no limit."
    )
    denials_action: Literal["deny", "stop"] = Field(
        "stop",
        title="At that many denials",
        description="Deny tells the model to change course. Stop also ends its turn.",
    )

    @field_validator("per_tool")
    @classmethod
    def _real_tools(cls, limits: dict[str, int]) -> dict[str, int]:
        spelt = {"|".join(spelt_right([name.strip()])): most for name, most in limits.items()}
        if "" in spelt or len(spelt) < len(limits):
            raise ValueError("Give each limit a tool, and name each tool once.")
        return spelt

    def summary(self) -> str:
        caps = [f"{self.calls:,} calls"] if self.calls else []
        caps += [f"{most:,} of {tool}" for tool, most in self.per_tool.items()]
        caps += [f"the same call {self.repeats:,} times in a row"] if self.repeats else []
        said = [f"Lets a run make {', '.join(caps)}, then {_THEN[self.action]}."] if caps else []
        if self.denials:
            then = "Stops the turn" if self.denials_action == "stop" else "Warns the model"
            said.append(f"{then} at {self.denials:,} denials in a row.")
        return " ".join(said) or "Sets no limit."


class _Tally:
    """Counts the calls and denials of a run. Stored decisions are enough to rebuild it."""

    def __init__(self, config: CallLimits) -> None:
        self.config = config
        self.ran: Counter[str] = Counter()
        self.last: tuple[str, ToolInput] = ("", {})
        self.repeats = 0
        self.denials = 0
        # Calls that wait for a person hold their place, or several could pass on the last one.
        self.waiting: dict[str, Call] = {}

    def remember(self, outcome: Outcome) -> None:
        self.waiting.pop(outcome.tool_use_id or "", None)
        if outcome.tool_name == PUSH_BRANCH:
            self.ran[PUSH_BRANCH] += outcome.verdict == "allow"
            return
        if outcome.verdict != "ask":
            self.denials = self.denials + 1 if outcome.verdict == "deny" else 0
        if outcome.verdict == "allow":
            self.ran[outcome.tool_name] += 1
            self.repeats = self.repeats + 1 if self._is_last(outcome) else 1
            self.last = (outcome.tool_name, _essence(outcome))

    def judge(self, call: Call) -> Answer:
        others = [other for id, other in self.waiting.items() if id != call.tool_use_id]
        if reason := self._excess(call, others):
            return Answer(self.config.action, reason)
        if call.tool_use_id and not call.again:
            self.waiting[call.tool_use_id] = call
        return PASS

    def on_denial(self, reason: str) -> Answer:
        if not self.config.denials or self.denials + 1 < self.config.denials:
            return PASS
        return Answer(
            self.config.denials_action,
            f"{reason} That makes {self.denials + 1} denials in a row. Do not look for a way "
            "round them: say what you need and why.",
        )

    def _excess(self, call: Call, waiting: list[Call]) -> str | None:
        config = self.config
        made = self.ran.total() - self.ran[PUSH_BRANCH] + len(waiting)
        if config.calls and made >= config.calls and call.tool_name != PUSH_BRANCH:
            return f"This run has used its {config.calls:,} calls. {_FINISH}"
        for name, most in config.per_tool.items():
            if _counts(tools := name.split("|"), call.tool_name):
                used = sum(count for tool, count in self.ran.items() if _counts(tools, tool))
                if used + sum(_counts(tools, other.tool_name) for other in waiting) >= most:
                    return f"This run has used its {most:,} {name} calls. Carry on without more."
        if call.tool_name == AWAIT_COMMAND:
            return None  # Waiting again for a long command is no loop.
        if config.repeats and self.repeats >= config.repeats and self._is_last(call):
            return (
                f"This very call has just run {self.repeats:,} times in a row. "
                "Use the result that you have, or try something else."
            )
        return None

    def _is_last(self, call: Call | Outcome) -> bool:
        tool, tool_input = self.last
        return call.tool_name == tool and same_input(_essence(call), tool_input)


def _counts(tools: list[str], tool: str) -> bool:
    """A limit on `mcp__*` is not meant for the tools that come with Bash."""
    return tool in tools if tool in WITH_BASH else selects(tools, tool)


def _essence(call: Call | Outcome) -> ToolInput:
    return essence(call.tool_name, call.tool_input, any_command=True)


def build(config: CallLimits, surroundings: Surroundings) -> Link:
    tally = _Tally(config)
    return Link(judge=tally.judge, remember=tally.remember, on_denial=tally.on_denial)


KIND = Kind(
    name="limits",
    title="Limits",
    description="Caps a run's calls, and breaks loops of repeated or denied ones.",
    config=CallLimits,
    build=build,
)
