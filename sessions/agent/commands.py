"""Runs a script in the very sandbox that a spec's Bash gets. Importable without Django.

The sandbox is the CLI's, so this is a session of its own, in which a scripted model makes one call.
"""

import asyncio
import os
import re
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

import claude_agent_sdk as sdk

from hooks_registry.errors import HookboardError
from hooks_registry.scope import FileScope
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import storable_text
from sessions.isolation import Isolation, credential_values, end_agent, tidy
from sessions.isolation.credentials import PROXIES
from sessions.isolation.leftovers import make_placeholders_readable
from sessions.scripted import ScriptedModel
from sessions.session_config import (
    SessionConfig,
    isolated_options,
    session_isolation,
    session_scope,
)
from sessions.specs.definition import SpecDefinition

OUTPUT_LIMIT = 30_000
"""Characters kept, from the end."""
_READ_BYTES = 2**20
# Longer than any run may last: the caller sets the limit.
_TIMEOUT_MS = str(8 * 24 * 3600 * 1000)
_SWITCHES = {
    "BASH_DEFAULT_TIMEOUT_MS": _TIMEOUT_MS,
    "BASH_MAX_TIMEOUT_MS": _TIMEOUT_MS,
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
}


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
    alone: bool = False,
) -> CommandResult:
    """Runs `script` with `bash -e -o pipefail` in the workspace, until it ends or `stop` is set.

    `run_dir` is a folder for this command alone. No hook judges it, and no host is asked about.
    `alone` says that no other session is using the workspace.
    """
    began = time.monotonic()
    masker = Masker(config.secrets)
    masker.learn(credential_values({**os.environ, **config.env}))
    home = Path(config.home or run_dir / "home").resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    # New files, held open: nothing that a command plants in its home is ever followed.
    with (
        NamedTemporaryFile(dir=home, prefix=".output-", delete=False) as output,
        NamedTemporaryFile("w", encoding="utf-8", dir=home, prefix=".run-", delete=False) as start,
    ):
        try:
            start.write(_wrapper(script, Path(config.workspace).resolve(), output.name))
            start.flush()
            call = {"tool": "Bash", "input": {"command": shlex.join(["bash", start.name])}}
            with ScriptedModel([{"calls": [call]}]) as model:
                own = replace(config, home=home, env=_cli_env(model, spec))
                scope = adjust(session_scope(own, run_dir, spec))
                isolation = session_isolation(
                    own, run_dir, spec, scope, sandbox=spec.sandbox.enabled, scripted=True
                )
                if alone and spec.sandbox.enabled:
                    make_placeholders_readable(scope.workspace)
                told = await _call(isolation, run_dir, stop or asyncio.Event())
        finally:
            for name in (output.name, start.name):
                with suppress(OSError):
                    os.unlink(name)
        status = re.search(r"^exit status (\d+)$", told or "", re.MULTILINE)
        if told is not None and status is None:
            raise HookboardError(f"The command did not run to its end: {masker.text(told):.1000}")
        refused = re.findall("<sandbox_violations>(.*?)</sandbox_violations>", told or "", re.S)
        note = "".join(f"\nThe sandbox refused: {part.strip()}" for part in refused)
        text = _end_of(output, note, masker)
    return CommandResult(int(status[1]) if status else None, text, time.monotonic() - began)


def _wrapper(script: str, workspace: Path, output: str) -> str:
    # The output goes to a file, since the CLI keeps only the start, and nothing if it is stopped.
    return (
        f"exec 3>&1 >>{shlex.quote(output)} 2>&1 </dev/null\n"
        f'command -p rm -f -- {shlex.quote(output)} "$0"\n'
        f"cd {shlex.quote(str(workspace))} &&\n"
        f'"$BASH" -e -o pipefail -c {shlex.quote(script)} bash 3>&-\n'
        'echo "exit status $?" >&3\n'
    )


def _cli_env(model: ScriptedModel, spec: SpecDefinition) -> dict[str, str]:
    """The sandbox reaches its domains through the same proxy as it does for the agent."""
    names = () if spec.scripted else PROXIES
    proxies = {name: os.environ[name] for name in names if name in os.environ}
    direct = ",".join(filter(None, ["127.0.0.1", proxies.get("no_proxy"), proxies.get("NO_PROXY")]))
    return {**proxies, **model.env, **_SWITCHES, "NO_PROXY": direct, "no_proxy": direct}


async def _call(isolation: Isolation, run_dir: Path, stop: asyncio.Event) -> str | None:
    """What the CLI says of the call, or None if it was stopped first."""

    async def allow(*_: Any) -> Any:
        return {
            "hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
        }

    hooks: Any = {"PreToolUse": [sdk.HookMatcher(hooks=[allow])]}
    options = replace(isolated_options(isolation), tools=["Bash"], hooks=hooks, max_turns=2)
    client = sdk.ClaudeSDKClient(options)
    call, stopped = asyncio.create_task(_result(client)), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([call, stopped], return_when=asyncio.FIRST_COMPLETED)
        return call.result() if call.done() else None
    finally:
        call.cancel()
        stopped.cancel()
        await asyncio.wait([call], timeout=0.5)
        closing = asyncio.create_task(client.disconnect())
        await asyncio.to_thread(end_agent, run_dir)
        await asyncio.gather(closing, return_exceptions=True)
        await asyncio.to_thread(tidy, run_dir)


async def _result(client: sdk.ClaudeSDKClient) -> str:
    await client.connect()
    await client.query("Run the command.")
    async for message in client.receive_response():
        if isinstance(message, sdk.UserMessage):
            for block in message.content:
                if isinstance(block, sdk.ToolResultBlock):
                    return str(block.content)
    return "the agent CLI made no call."


def _end_of(output: IO[bytes], note: str, masker: Masker) -> str:
    """Cut after masking, or half a secret would stay."""
    skipped = output.seek(max(0, os.fstat(output.fileno()).st_size - _READ_BYTES))
    text = masker.text(output.read(_READ_BYTES).decode(errors="replace") + note)
    if skipped or len(text) > OUTPUT_LIMIT:
        text = f"[cut: only the end is kept]\n{text[-OUTPUT_LIMIT:]}"
    return storable_text(text)
