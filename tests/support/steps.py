"""Short ways to write a script and to look at what it did."""

import uuid

from tests.support.stack import Run, accepted

# These commands are harmless, and without the sandbox the tests run on any machine.
PLAIN_BASH = {"tools": ["Read", "Write", "Bash"], "sandbox": {"enabled": False}}


def call(tool, **tool_input):
    return {"tool": tool, "input": tool_input}


def write(path, content="written"):
    return call("Write", file_path=f"{{workspace}}/{path}", content=content)


def read(path):
    return call("Read", file_path=f"{{workspace}}/{path}")


def bash(command):
    return call("Bash", command=command)


def in_turn(*calls):
    """A message for each call. A list is several calls in one message."""
    return [{"calls": each if isinstance(each, list) else [each]} for each in calls]


def delegate(subagent, *calls, **tool_input):
    task = {"description": "A task", "prompt": f"Task {uuid.uuid4()}", **tool_input}
    if subagent:
        task["subagent_type"] = subagent
    return {**call("Agent", **task), "steps": [*in_turn(*calls), {"say": "Task finished."}]}


def rule(name, action, path=None, **config):
    match = [{"field": "file_path", "op": "glob", "value": f"**/{path}"}] if path else []
    return {"name": name, "kind": "rule", "config": {"action": action, "match": match, **config}}


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def started(stack, response):
    """The run that a POST began. It plays its spec's own script, so `told` is not available."""
    run = accepted(response).json()
    return Run(stack, run["id"], run["spec"], None, None, None)
