"""Judging calls against a file's spec, with no server, database or tool."""

import asyncio
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hooks_registry.calls import Call
from hooks_registry.errors import HookboardError
from hooks_registry.guard import Guard
from hooks_registry.kind import Surroundings
from hooks_registry.wire import read_call
from sessions.chains import built_in_links, chained_hooks, file_scope
from sessions.config_file import read_config_file


def check_calls(
    file: Path, spec: str, workspace: Path, lines: Iterable[str], protected: Sequence[Path] = ()
) -> Iterator[dict[str, Any]]:
    config = read_config_file(file)
    definition = config.spec(spec)
    if not workspace.is_dir():
        raise HookboardError(f"The workspace {workspace} is not a folder.")
    scope = file_scope(definition, workspace, protected)
    surroundings = Surroundings(scope.workspace)
    hooks = [hook.link(surroundings) for hook in chained_hooks(definition, config.hooks)]
    links = [*built_in_links(definition, scope), *hooks]
    guard = Guard(links, mode=definition.mode, otherwise=definition.otherwise)
    with asyncio.Runner() as runner:
        for number, line in enumerate(lines, 1):
            if line := line.removeprefix("\ufeff").strip():
                yield runner.run(guard.rehearse(_call(line, number, scope.workspace))).summary()


def _call(line: str, number: int, workspace: Path) -> Call:
    try:
        given = json.loads(line)
        if not isinstance(given, dict):
            raise ValueError("a call is a JSON object")
        wire = {key: given.get(key) for key in ("tool_name", "tool_input")}
        for key in ("agent_id", "agent_type", "cwd"):
            if not isinstance(given.get(key), str | None):
                raise ValueError(f"{key} must be text")
            if given.get(key):
                wire[key] = given[key]
        call = read_call(wire, cwd=".")
    except json.JSONDecodeError as error:
        raise HookboardError(f"Line {number} is not JSON: {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise HookboardError(f"Line {number}: {error}.") from None
    return replace(call, cwd=str(workspace / call.cwd))
