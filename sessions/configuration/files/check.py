"""Judging calls against a file's spec, with no server, database or tool."""

import asyncio
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hooks_registry.calls import Call
from hooks_registry.errors import HookboardError, Invalid
from hooks_registry.protocol.wire import read_call
from sessions.agent.guard_builder import chained_hooks
from sessions.agent.offline import offline_guard
from sessions.configuration.files.file import read_config_file
from sessions.specs.baseline import BaselineDefinition, in_force


def check_calls(
    file: Path, spec: str, workspace: Path, lines: Iterable[str], protected: Sequence[Path] = ()
) -> Iterator[dict[str, Any]]:
    config = read_config_file(file)
    definition = config.spec(spec)
    if flaws := definition.flaws():
        raise Invalid(dict(flaws))
    if not workspace.is_dir():
        raise HookboardError(f"The workspace {workspace} is not a folder.")
    baseline = config.baseline or BaselineDefinition()
    chain = in_force([*baseline.chain(config.hooks), *chained_hooks(definition, config.hooks)])
    if why := baseline.why_refused(definition, [hook.definition for hook in chain]):
        raise HookboardError(why)
    named = (name for hook in chain for name in hook.definition.typed_config().secrets_used)
    secrets = {name: os.environ[name] for name in named if name in os.environ}
    guard = offline_guard(definition, chain, workspace, secrets, protected)
    with asyncio.Runner() as runner:
        for number, line in enumerate(lines, 1):
            if line := line.removeprefix("\ufeff").strip():
                decision = runner.run(
                    guard.evaluate_and_count(_call(line, number, workspace.resolve()))
                )
                warned = (step for step in decision.steps if step.answer.warning)
                warnings = [f"{step.link.name}: {step.answer.warning}" for step in warned]
                logs = {one.link.name: one.answer.log for one in decision.steps if one.answer.log}
                more = {"warnings": warnings, "logs": logs}
                yield decision.summary() | {key: value for key, value in more.items() if value}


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
        session = {"session_id": "check", "transcript_path": os.devnull}
        call = read_call(wire | session, f"line-{number}", cwd=".")
    except json.JSONDecodeError as error:
        raise HookboardError(f"Line {number} is not JSON: {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise HookboardError(f"Line {number}: {error}.") from None
    return replace(call, cwd=str(workspace / call.cwd))
