"""The baseline: SDK sessions with no hook and no record, in a process of their own."""

import asyncio
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, HookMatcher


def bare_process():
    """Like a worker, it has imported the SDK before the first session is timed."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def sessions(prompts, env, *, sandbox=False, callback=False, listening=False):
    """Runs a session for each prompt, all at once. Gives when they began and ended.

    A `listening` one asks the CLI for all that Hookboard does, and throws it away.
    """

    async def all_at_once(folder):
        began = time.monotonic()
        await asyncio.gather(
            *(
                _session(prompt, Path(folder, str(number)), env, sandbox, callback, listening)
                for number, prompt in enumerate(prompts)
            )
        )
        return began, time.monotonic()

    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(all_at_once(folder))


async def _no_op(wire, tool_use_id, context):
    return {}


class _Forgetful:
    async def append(self, key, entries):
        pass

    async def load(self, key):
        pass


async def _session(prompt, folder, env, sandbox, callback, listening):
    for name in ("work", "home"):
        (folder / name).mkdir(parents=True)
    options = ClaudeAgentOptions(
        cwd=folder / "work",
        env={**env, "HOME": str(folder / "home"), "CLAUDE_CONFIG_DIR": str(folder / "cli")},
        tools=["Bash"],
        allowed_tools=["Bash"],
        setting_sources=[],
        system_prompt={"type": "preset", "preset": "claude_code"},
        sandbox={"enabled": True, "failIfUnavailable": True} if sandbox else None,
        hooks={"PreToolUse": [HookMatcher(hooks=[_no_op])]} if callback else None,
    )
    if listening:
        events = ("PreToolUse", "PostToolUse", "PostToolBatch")
        options.hooks = {event: [HookMatcher(hooks=[_no_op])] for event in events}
        options.include_partial_messages = True
        options.session_store, options.session_store_flush = _Forgetful(), "eager"
    async with ClaudeSDKClient(options) as client:
        await client.query(prompt)
        async for _ in client.receive_response():
            pass
