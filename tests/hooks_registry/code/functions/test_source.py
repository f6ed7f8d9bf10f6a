import pytest

from hooks_registry.calls import HookEvent
from hooks_registry.code.functions.interpreter import code_problems, undefined_names
from hooks_registry.code.functions.source import read_source
from tests.support.chain import call, hook
from tests.support.functions import function, function_link, printed, said

PASSING = function("return {}")
SECOND = PASSING.replace("hook", "second")
SDK_PROGRAM = '''#!/usr/bin/env python
"""A whole program: é."""
from __future__ import annotations

import logging
from collections.abc import Mapping

import anyio
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, HookMatcher
from claude_agent_sdk.types import HookContext, HookInput, SyncHookJSONOutput

logger = logging.getLogger(__name__)


def is_risky(given: Mapping[str, str]) -> bool:
    query = given["sql"]
    return "drop" in query


async def no_drops(data: HookInput, tool_use_id: str | None, context: HookContext) -> dict:
    logger.info("Looking at %s", data["tool_name"])
    if is_risky(data["tool_input"]):
        return SyncHookJSONOutput(decision="block", reason="No drops.")
    return {"async_": True, "asyncTimeout": 1000}


options = ClaudeAgentOptions(hooks={"PreToolUse": [HookMatcher(hooks=[no_drops])]})


async def main():
    async with ClaudeSDKClient(options) as client:
        async for message in client.receive_response():
            print(message)

anyio.run(main)
if __name__ == "__main__":
    print("Starting.")
'''


async def test_a_whole_sdk_program_pastes_in_and_keeps_its_line_numbers():
    link = hook("function", "/", code=SDK_PROGRAM)
    denied, passed = [await link.consult(call(sql=sql)) for sql in ("drop table a", "select 1")]
    assert (denied.reason, denied.log) == ("No drops.", "INFO: Looking at Write\n")
    assert (passed.verdict, passed.fault) == (None, False)
    assert "line 16 (KeyError" in (await link.consult(call())).reason


async def test_context_alone_is_taken_under_any_events_name():
    specific = {"hookEventName": "SessionStart", "additionalContext": "Be brief."}
    output = {"hookSpecificOutput": specific}
    link = function_link(f"return {output}", event="UserPromptSubmit")
    event = HookEvent({"hook_event_name": "UserPromptSubmit"}, call())
    assert (await link.react(event)).context == "Be brief."
    specific |= {"permissionDecision": "allow"}
    assert (await said(f"return {output}")).fault


@pytest.mark.parametrize(
    ("code", "name", "expected"),
    [
        ("", "", [(1, "Define a function of three")]),
        ("\ndef hook(input_data): pass", "", [(2, "Define a function of three")]),
        (PASSING + "x = (", "", [(3, "SyntaxError")]),
        (PASSING + "return {}", "", [(3, "'return' outside function")]),
        ("x = " + "-" * 40_000 + "1", "", [(1, "nests too deeply")]),
        (PASSING + SECOND, "", [(3, "Name one: hook, second")]),
        (PASSING + SECOND, "third", [(1, "Choose from: hook, second")]),
        (PASSING + SECOND, "second", []),
        (PASSING + function("return hook(1, 2, 3)").replace("def hook", "def outer"), "", []),
        ("hook = lambda *arguments: {}", "hook", []),
        ("import requests\n" + function("del context['a']"), "", [(1, "requests"), (3, ".pop()")]),
        (PASSING + "from shlex import shlex", "", [(3, "cannot import name 'shlex'")]),
        (PASSING + "try:\n    import yaml\nexcept ImportError:\n    pass", "", []),
        (PASSING + "while True: pass", "", []),
    ],
)
def test_problems_come_with_their_lines(code, name, expected):
    problems = code_problems(code, name)
    assert [problem.line for problem in problems] == [line for line, _ in expected]
    assert all(text in one.message for one, (_, text) in zip(problems, expected, strict=True))


@pytest.mark.parametrize(
    ("body", "keys"),
    [
        ("return {}", set()),
        ("context['state']['a'] = context.get('paths', 1)", {"state", "paths"}),
        ("return other(context)", None),
        ("return context['comm' + 'ands']", None),
        ("return eval('context')", None),
    ],
)
def test_it_knows_which_keys_of_the_context_may_be_read(body, keys):
    assert read_source(function(body)).context_keys == keys


async def test_marking_lines_changes_no_meaning():
    body = '''
        """é"""
        from dataclasses import dataclass
        @dataclass
        class Pair:
            a: int = 1
            def twice(self): return self.a * 2
        é = "é"; rest = [1, 2]
        for x in *rest, é: print(x, end="")
        if(n := len(rest)) > 5: pass
        elif"é"in é: (print)(n, end="")
        while (
            rest  # A comment.
        ): rest.pop()
        else: print(Pair(3).twice())
        '''
    assert await printed(body) == "12é26\n"


async def test_a_function_that_is_pasted_without_its_logger_gets_one():
    answer = await said("logger.warning('Saw %s', 'it')\nreturn {}")
    assert (answer.verdict, answer.log) == (None, "WARNING: Saw it\n")


def test_a_name_that_is_bound_nowhere_is_told_before_a_call_reaches_it():
    code = """\
def hook(input_data: Unknown, tool_use_id, context):
    try:
        logger.info([len(one) for one in LISTED], re.escape("a"))
    except ValueError as error:
        return {"reason": str(error) + resaon + resaon}
LISTED = []
"""
    assert list(map(str, undefined_names(code))) == [
        "Line 3: The name re is not defined.",
        "Line 5: The name resaon is not defined.",
    ]
