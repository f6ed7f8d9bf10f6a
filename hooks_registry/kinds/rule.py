"""Denies, allows, asks about, rewrites or stops the calls that match some conditions."""

import os
from collections.abc import Iterator
from functools import cache, partial
from typing import Literal

from pydantic import Field, JsonValue, ValidationInfo, field_validator

from hooks_registry.analysis.shell import ShellCommand, read_shell
from hooks_registry.calls import PASS, Answer, Call
from hooks_registry.errors import Location
from hooks_registry.facts.tools import COMMAND_FIELDS, ToolNames, selects, tool_flaw
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Link
from hooks_registry.matching.condition_flaws import condition_flaws
from hooks_registry.matching.conditions import Condition
from hooks_registry.matching.coverage import covers_line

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
        [], description="Names or globs. Leave empty for all tools.", examples=[["Write", "Edit"]]
    )
    agent: Literal["any", "main", "subagents"] = Field(
        "any", title="Called by", description="Whose calls the rule applies to."
    )
    match: list[Condition] = Field(
        [],
        title="Conditions",
        description="All must hold. With none, every such call matches. The field text is what "
        "a tool would put in a file. For Bash, program, arguments and argument test each command "
        "in the line. For a value such as *.lock, choose the test Glob.",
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
        yield from ((("tools",), flaw) for flaw in map(tool_flaw, self.tools) if flaw)
        yield from ((("match", *at), flaw) for at, flaw in condition_flaws(self.match, self.tools))

    def summary(self) -> str:
        calls = f"{' and '.join(self.tools) or 'all'} calls{_CALLERS[self.agent]}"
        where = " where " + " and ".join(map(str, self.match)) if self.match else ""
        setting = f", setting {', '.join(self.set)}" if self.set else ""
        return f"{_VERBS[self.action]} {calls}{where}{setting}."


def build(config: Rule, surroundings: Surroundings) -> Link:
    workspace, allowing = surroundings.workspace, config.action == "allow"
    # Where a path could mean two files, an allow needs both to match and all else needs one.
    tests = [
        (c.field in COMMAND_FIELDS, c.test(workspace, every=allowing, private=surroundings.private))
        for c in config.match
    ]
    command_tests = [c.command_test() for c in config.match if c.field in COMMAND_FIELDS]
    program_tests = [c.command_test() for c in config.match if c.field == "program"]
    selected = cache(partial(selects, config.tools))
    reason = config.reason or f"A rule applies: {config.summary()}"

    def fits(command: ShellCommand) -> bool:
        return bool(command.words) and all(test(command) for test in command_tests)

    def allows(command: ShellCommand) -> bool:
        # ./git is not git, and the agent may have written it.
        folder = os.path.dirname(command.words[0].text)
        return folder in ("", "/bin", "/usr/bin", "/usr/local/bin") and fits(command)

    def doubt(call: Call) -> Answer:
        reading = read_shell(call)
        unsure = len(program_tests) < len(command_tests) and any(
            not all(word.known for word in command.arguments)
            and all(test(command) for test in program_tests)
            for command in reading.commands
        )
        if config.action == "context" or not (reading.unreadable or unsure):
            return PASS
        why = next(iter(reading.unreadable), "an argument is only known when it runs")
        said = f"A rule may apply, but {why}. Write the commands out plainly."
        return Answer("ask", said, unsure=config.action != "ask")

    def judge(call: Call) -> Answer:
        caller = "main" if call.agent_id is None else "subagents"
        if config.agent not in ("any", caller) or not selected(call.tool_name):
            return PASS
        parsed = bool(command_tests) and call.tool_name == "Bash"
        for of_command, test in tests:
            if not (parsed and of_command) and not test(call):
                return PASS
        if parsed and allowing and not covers_line(call, str(workspace), allows):
            return PASS
        if parsed and not any(map(fits, read_shell(call).commands)):
            return doubt(call)
        if config.action == "context":
            return Answer(context=config.context)
        if config.action == "rewrite":
            new_input = {**call.tool_input, **config.set}
            return Answer(reason=reason, new_input=new_input, context=config.context)
        return Answer(config.action, reason, context=config.context)

    return Link(judge=judge)


KIND = Kind(
    name="rule",
    title="Rule",
    description="Denies, allows, asks about, rewrites or stops calls by tool and input.",
    config=Rule,
    build=build,
)
