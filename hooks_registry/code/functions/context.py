"""The `context` argument of a function hook."""

from typing import Any

from hooks_registry.analysis.packages import ecosystem, packages
from hooks_registry.analysis.paths.touches import touches
from hooks_registry.analysis.shell import read_shell
from hooks_registry.analysis.shell.reading import shown
from hooks_registry.calls import Call
from hooks_registry.code.functions.source import FunctionSource


def context_of(call: Call, source: FunctionSource, workspace: str) -> dict[str, Any]:
    context = {"signal": None, "state": call.state, "run": call.run, "workspace": workspace}
    # These ask the disk, and replay is exact only where the run asked the same.
    lazy = {"commands": _commands, "packages": _packages, "paths": _paths}
    return context | {key: find(call) for key, find in lazy.items() if source.reads(key)}


def _commands(call: Call) -> list[dict[str, Any]]:
    reading = read_shell(call)
    found: list[dict[str, Any]] = [
        {"program": shown(command.program), "arguments": list(map(str, command.arguments))}
        for command in reading.commands
        if command.words
    ]
    return found + [
        {"program": "", "arguments": [], "unreadable": why} for why in reading.unreadable
    ]


def _packages(call: Call) -> list[dict[str, str]]:
    commands = read_shell(call).with_guesses
    found = dict.fromkeys((ecosystem(one), str(name)) for one in commands for name in packages(one))
    return [{"ecosystem": source, "name": name} for source, name in found]


def _paths(call: Call) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {"reads": {}, "writes": {}}
    for touch in touches(call):
        real = (path for path in touch.paths if call.disk.real_path(path) == path)
        found["writes" if touch.writes else "reads"] |= dict.fromkeys(real)
    return {use: list(paths) for use, paths in found.items()}
