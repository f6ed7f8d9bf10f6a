"""Small ways to put a call to hooks, with no CLI."""

import asyncio

from hooks_registry.calls import Answer, Call
from hooks_registry.chain import judge
from hooks_registry.kind import Surroundings
from hooks_registry.links import Link
from hooks_registry.registry.definitions import ChainedHook, HookDefinition


def call(tool="Write", cwd="/", **tool_input):
    return Call(tool, tool_input, str(cwd))


def says(name, verdict=None, reason="", **link):
    return Link(name, lambda call: Answer(verdict, reason), **link)


def sets(name, link=None, **fields):
    return Link(name, lambda call: Answer(new_input={**call.tool_input, **fields}), **(link or {}))


def decide(links, call, otherwise="allow"):
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(judge(links, call, otherwise))


def hook(kind, workspace, name="hook", **config):
    definition = HookDefinition.parse({"name": name, "kind": kind, "config": config})
    return ChainedHook(definition=definition).link(Surroundings(workspace))


def rule(name, action, tool, field, op, value, **more):
    match = [{"field": field, "op": op, "value": value}]
    config = {"tools": [tool], "match": match, "action": action, **more}
    return {"name": name, "kind": "rule", "config": config}
