"""Function hooks made from just their function's body."""

import textwrap

from tests.support.chain import call, hook

DENY = {"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "No."}}


def function(body):
    """The body begins on line 2."""
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return f"def hook(input_data, tool_use_id, context):\n{lines}\n"


def function_link(body, **config):
    return hook("function", "/work", code=function(body), **config)


async def said(body, given=None):
    return await function_link(body).consult(given or call())


async def printed(body, given=None):
    answer = await said(textwrap.dedent(body) + "\nreturn {}", given)
    assert not answer.fault, answer.reason
    return answer.log
