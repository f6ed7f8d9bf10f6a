"""Judging calls against a file's spec, with no server, database or tool."""

import asyncio
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from hooks_registry.calls import Call
from hooks_registry.code.jobs import Finished, Job
from hooks_registry.definitions import ChainedHook
from hooks_registry.errors import HookboardError
from hooks_registry.guard import Guard
from hooks_registry.secrecy.masking import Masker
from hooks_registry.wire import read_call
from sessions.chains import built_in_links, chained_hooks, file_scope, surroundings_of
from sessions.configuration.file import read_config_file
from sessions.isolation.closed import with_closed_files
from sessions.specs.definition import SpecDefinition


def check_calls(
    file: Path, spec: str, workspace: Path, lines: Iterable[str], protected: Sequence[Path] = ()
) -> Iterator[dict[str, Any]]:
    config = read_config_file(file)
    definition = config.spec(spec)
    if not workspace.is_dir():
        raise HookboardError(f"The workspace {workspace} is not a folder.")
    chain = chained_hooks(definition, config.hooks)
    named = (name for hook in chain for name in hook.definition.typed_config().secrets_used)
    secrets = {name: os.environ[name] for name in named if name in os.environ}
    guard = offline_guard(definition, chain, workspace, secrets, protected)
    with asyncio.Runner() as runner:
        for number, line in enumerate(lines, 1):
            if line := line.removeprefix("\ufeff").strip():
                decision = runner.run(guard.rehearse(_call(line, number, workspace.resolve())))
                warned = (step for step in decision.steps if step.answer.warning)
                warnings = [f"{step.link.name}: {step.answer.warning}" for step in warned]
                yield decision.summary() | ({"warnings": warnings} if warnings else {})


def offline_guard(
    definition: SpecDefinition,
    chain: Sequence[ChainedHook],
    workspace: Path,
    secrets: Mapping[str, str],
    protected: Sequence[Path],
) -> Guard:
    """A run's guard, with nobody to ask and no record."""
    scope = file_scope(definition, workspace, protected)

    async def sandbox(job: Job) -> Finished:
        # On first use: it needs the SDK, which takes a second to import.
        module = import_module("sessions.agent.hook_sandbox")
        own = module.SessionConfig(scope.workspace, secrets, protected=protected)
        closed = with_closed_files(scope, links)
        with TemporaryDirectory() as folder:
            run = module.HookSandbox(
                own, Path(folder).resolve(), definition, closed, Masker(secrets)
            )
            return cast(Finished, await run(job))

    surroundings = surroundings_of(definition, scope, secrets=secrets, sandbox=sandbox)
    hooks = [hook.link(surroundings) for hook in chain]
    links = [*built_in_links(definition, scope), *hooks]
    return Guard(links, mode=definition.mode, otherwise=definition.otherwise)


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
