"""Runs a script in the very sandbox that a spec's Bash gets. Importable without Django."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from hooks_registry.facts.scope import FileScope
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import storable_text
from sessions.agent.pretend_agent import run_as_a_call
from sessions.agent.session_config import (
    SessionConfig,
    box_rules,
    command_variables,
    hide_attachments_from_git,
    session_scope,
    with_box,
)
from sessions.isolation.credentials import CA_BUNDLES, LOCALE
from sessions.isolation.one_command import Ended, OneCommand
from sessions.specs.definition import SpecDefinition

OUTPUT_LIMIT = 30_000
"""Characters kept, from the end."""
_READ_BYTES = 2**20


@dataclass(frozen=True)
class CommandResult:
    exit_status: int | None
    """None if the script was stopped."""
    output: str
    """Both streams, masked."""
    seconds: float


async def run_command(
    script: str,
    *,
    config: SessionConfig,
    run_dir: Path,
    spec: SpecDefinition,
    stop: asyncio.Event | None = None,
    adjust: Callable[[FileScope], FileScope] = lambda scope: scope,
) -> CommandResult:
    """Runs `script` with `bash -e -o pipefail` in the workspace, until it ends or `stop` is set.

    `run_dir` is a folder for this command alone. No hook judges it, and no host is asked about.
    """
    began = time.monotonic()
    masker = config.masker()
    run_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(os.devnull, "rb") as nothing, TemporaryFile("a+b", dir=run_dir) as output:
        streams, options = (nothing, output, output), ["-e", "-o", "pipefail"]
        running = asyncio.create_task(
            run_on_streams(script, options, streams, config, run_dir, spec, adjust)
        )
        stopped = asyncio.create_task((stop or asyncio.Event()).wait())
        try:
            await asyncio.wait([running, stopped], return_when=asyncio.FIRST_COMPLETED)
        finally:
            running.cancel()
            stopped.cancel()
            await asyncio.wait([running])
        ended = None if running.cancelled() else running.result()
        text = _end_of(output, ended.note if ended else "", masker)
    return CommandResult(ended.status if ended else None, text, time.monotonic() - began)


async def run_on_streams(
    script: str,
    options: Sequence[str],
    streams: Sequence[IO[bytes]],
    config: SessionConfig,
    run_dir: Path,
    spec: SpecDefinition,
    adjust: Callable[[FileScope], FileScope],
) -> Ended:
    folders = config.folders(run_dir)
    scope = session_scope(config, run_dir, spec)
    scope = with_box(scope, folders) if spec.sandbox.enabled else scope
    scope = await asyncio.to_thread(adjust, scope)
    if spec.sandbox.enabled and not scope.box:
        return await run_as_a_call(script, options, streams, config, run_dir, spec, scope)
    # A scripted run uses no proxy of the machine's, as its agent does not.
    harmless = {name: os.environ[name] for name in (*LOCALE, *CA_BUNDLES) if name in os.environ}
    environ = harmless if spec.scripted else os.environ
    command = OneCommand(
        scope,
        folders,
        box_rules(config, spec) if spec.sandbox.enabled else None,
        command_variables(config, spec, folders, scope.workspace),
        environ,
    )
    hide_attachments_from_git(config, run_dir, scope.workspace)
    return await command.run(script, options, [stream.fileno() for stream in streams])


def _end_of(output: IO[bytes], note: str, masker: Masker) -> str:
    """Cut after masking, or half a secret would stay."""
    skipped = output.seek(max(0, os.fstat(output.fileno()).st_size - _READ_BYTES))
    text = masker.text(output.read(_READ_BYTES).decode(errors="replace") + note)
    if skipped or len(text) > OUTPUT_LIMIT:
        text = f"[cut: only the end is kept]\n{text[-OUTPUT_LIMIT:]}"
    return storable_text(text)
