"""Runs a script in the CLI's own sandbox, which macOS uses: a scripted model makes one call."""

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

import claude_agent_sdk as sdk

from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import FileScope
from sessions.agent.session_config import SessionConfig, isolated_options, session_isolation
from sessions.isolation import Isolation, end_agent, tidy
from sessions.isolation.credentials import PROXIES
from sessions.isolation.one_command import Ended
from sessions.scripted import ScriptedModel
from sessions.specs.definition import SpecDefinition

# Longer than any run may last: the caller sets the limit.
_TIMEOUT_SECONDS = 8 * 24 * 3600
_SWITCHES = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}


async def run_as_a_call(
    script: str,
    options: Sequence[str],
    streams: Sequence[IO[bytes]],
    config: SessionConfig,
    run_dir: Path,
    spec: SpecDefinition,
    scope: FileScope,
) -> Ended:
    folders = config.folders(run_dir)
    folders.create()
    with ExitStack() as stack:
        # New files, held open: nothing that a command plants in its home is ever followed.
        start, stdin, stdout, stderr = (
            stack.enter_context(NamedTemporaryFile(dir=folders.bash_home)) for _ in range(4)
        )
        stderr = stdout if streams[1] is streams[2] else stderr
        for copy, stream in {stdout: streams[1], stderr: streams[2]}.items():
            stack.callback(shutil.copyfileobj, copy, stream)
        shutil.copyfileobj(streams[0], stdin)
        stdin.flush()
        # The CLI keeps only the start of a call's output, and nothing if it is stopped.
        names = [shlex.quote(file.name) for file in (stdin, stdout, stderr)]
        start.write(
            f"cd {shlex.quote(str(scope.workspace))} &&\n"
            f'"$BASH" {shlex.join([*options, "-c", script, "bash"])} '
            f"<{names[0]} >>{names[1]} 2>>{names[2]}\n"
            'echo "exit status $?"\n'.encode()
        )
        start.flush()
        call = {"tool": "Bash", "input": {"command": shlex.join(["bash", start.name])}}
        model = stack.enter_context(ScriptedModel([{"calls": [call]}]))
        own = replace(config, env=_cli_env(model, spec))
        isolation = session_isolation(
            own, run_dir, spec, scope, sandbox=True, scripted=True, command_seconds=_TIMEOUT_SECONDS
        )
        told = await _call(isolation, run_dir)
    if not (status := re.search(r"^exit status (\d+)$", told, re.MULTILINE)):
        raise HookboardError(f"The command did not run to its end: {told:.1000}")
    refused = re.findall("<sandbox_violations>(.*?)</sandbox_violations>", told, re.S)
    return Ended(
        int(status[1]), "".join(f"\nThe sandbox refused: {one.strip()}" for one in refused)
    )


def _cli_env(model: ScriptedModel, spec: SpecDefinition) -> dict[str, str]:
    """The sandbox reaches its domains through the same proxy as it does for the agent."""
    names = () if spec.scripted else PROXIES
    proxies = {name: os.environ[name] for name in names if name in os.environ}
    direct = ",".join(filter(None, ["127.0.0.1", proxies.get("no_proxy"), proxies.get("NO_PROXY")]))
    return {**proxies, **model.env, **_SWITCHES, "NO_PROXY": direct, "no_proxy": direct}


async def _call(isolation: Isolation, run_dir: Path) -> str:
    async def allow(*_: Any) -> Any:
        return {
            "hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
        }

    hooks: Any = {"PreToolUse": [sdk.HookMatcher(hooks=[allow])]}
    options = replace(isolated_options(isolation), tools=["Bash"], hooks=hooks, max_turns=2)
    client = sdk.ClaudeSDKClient(options)
    try:
        return await _result(client)
    finally:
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
