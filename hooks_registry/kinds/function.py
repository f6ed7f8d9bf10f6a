"""Calls a Python function that was typed into the form, with nothing in its reach."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal, TypeVar

from pydantic import Field, field_validator

from hooks_registry.calls import PASS, Answer, Call, HookEvent, Reaction, same_input
from hooks_registry.code.configs import Matcher, moment, tool_matcher_warning
from hooks_registry.code.functions.context import context_of
from hooks_registry.code.functions.interpreter import MAX_LOG, code_problems, run_function
from hooks_registry.code.functions.source import UnusableCode, read_source, tidied
from hooks_registry.errors import Location
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import HookFault, Link
from hooks_registry.protocol.wire import matches, read_answer, read_reaction, write_call

MAX_CODE = 50_000

FunctionEvent = Literal[
    "PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop"
]
Said = TypeVar("Said", Answer, Reaction)


class Function(Config):
    code: str = Field(
        max_length=MAX_CODE,
        description="Python with a function of three arguments: input_data, tool_use_id and "
        "context. It answers as an SDK hook callback does, and {} passes the call on.",
        examples=["def hook(input_data, tool_use_id, context):\n    return {}"],
        json_schema_extra={"widget": "code"},
    )
    event: FunctionEvent = Field(
        "PreToolUse", description="Stop is when the agent wants to finish."
    )
    other_events: list[FunctionEvent] = Field(
        [],
        title="Also call it on",
        description='They share its state, and input_data["hook_event_name"] tells them apart.',
    )
    matcher: Matcher = Field(
        "",
        max_length=1000,
        description="Tool names or a regular expression. Leave empty for all.",
        examples=["Edit|Write"],
    )
    function: str = Field(
        "",
        max_length=200,
        description="The function's name. Needed only where the code has several candidates.",
    )

    @field_validator("code")
    @classmethod
    def _tidy(cls, code: str) -> str:
        return tidied(code)

    @field_validator("function")
    @classmethod
    def _bare(cls, name: str) -> str:
        return name.partition("(")[0].strip()

    @property
    def events(self) -> list[str]:
        return list(dict.fromkeys([self.event, *self.other_events]))

    def flaws(self) -> Iterator[tuple[Location, str]]:
        problems = code_problems(self.code, self.function)
        for field in dict.fromkeys(problem.field for problem in problems):
            yield (field,), " ".join(str(one) for one in problems if one.field == field)

    def summary(self) -> str:
        try:
            name = read_source(self.code, self.function).function
        except UnusableCode as unusable:
            return f"Denies every call, because its code cannot run. {unusable}"
        *others, last = (moment(event, self.matcher) for event in self.events)
        when = f"{', '.join(others)} and {last}" if others else last
        return f"{tool_matcher_warning(self.matcher)} Calls {name}() {when}.".strip()


def _as_answered(output: object) -> object:
    """Drops what the SDK's own examples say, and what has no bearing on a verdict."""
    if not isinstance(output, dict):
        return output
    if output.get("async_") is True:  # The function has finished, so there is nothing to defer.
        output = {k: v for k, v in output.items() if k not in ("async_", "asyncTimeout")}
    specific = output.get("hookSpecificOutput")
    if isinstance(specific, dict) and specific.keys() == {"hookEventName", "additionalContext"}:
        del specific["hookEventName"]
    return output


def build(config: Function, surroundings: Surroundings) -> Link:
    try:
        source = read_source(config.code, config.function)
    except UnusableCode as unusable:
        raise HookFault(f"has code that cannot run ({unusable})") from None
    mask, workspace = surroundings.mask, str(surroundings.workspace)
    # So that one run's parallel calls cannot take the interpreters that other runs need.
    one_at_a_time = asyncio.Lock()

    def kept(text: str, most: int) -> str:
        text = mask(text)  # First, since a secret that is cut in two is not recognized.
        return text if len(text) <= most else f"{text[:most]}… (cut)"

    async def consult(call: Call, wire: Mapping[str, Any], read: Callable[[object], Said]) -> Said:
        log = ""
        try:
            context = context_of(call, source, workspace)
            async with one_at_a_time:
                returned = await run_function(source, call, wire, context)
            log = returned.log
            said = read(_as_answered(returned.output))
        except HookFault as raised:
            fault = HookFault(kept(str(raised), 1000))
            fault.log = kept(log or raised.log, MAX_LOG)
            raise fault from None
        state = None if same_input(returned.state, call.state) else returned.state
        return replace(said, state=state, log=kept(log, MAX_LOG), context=mask(said.context))

    async def judge(call: Call) -> Answer:
        if not matches(config.matcher, wire := write_call(call)):
            return PASS
        answer = await consult(call, wire, read_answer)
        return replace(answer, reason=mask(answer.reason))

    async def react(event: HookEvent) -> Reaction:
        if not matches(config.matcher, event):
            return Reaction()
        name = event["hook_event_name"]
        said = await consult(event.call, event, lambda output: read_reaction(output, name))
        return replace(said, block=mask(said.block))

    return Link(
        judge=judge if "PreToolUse" in config.events else None,
        reactors={event: react for event in config.events if event != "PreToolUse"},
        keeps_state=True,
        tells_faults=True,
    )


KIND = Kind(
    name="function",
    title="Python function",
    description="Your own rule in a few lines of Python, typed here. It can remember earlier "
    "calls, and reaches no file or network.",
    config=Function,
    build=build,
)
