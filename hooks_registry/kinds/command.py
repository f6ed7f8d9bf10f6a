"""Runs a shell command that speaks Claude Code's hook protocol."""

import asyncio
import hashlib
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import hooks_registry.code
from hooks_registry.calls import PASS, Answer, Call, deny
from hooks_registry.code.configs import Command
from hooks_registry.code.event_links import event_link, named_secrets, read_json, too_large
from hooks_registry.code.host import run_on_host
from hooks_registry.code.seal import PLUGIN_SETTINGS, Seal
from hooks_registry.kind import Finished, Job, Kind, Surroundings
from hooks_registry.links import HookFault, Link

MAX_TOLD = 10_000
"""Characters of a hook's plain output that the model reads."""

_PYTHON_SITE = Path(hooks_registry.code.__file__).with_name("python_site")
_CONTEXT_EVENTS = ("UserPromptSubmit", "SessionStart")
_BURIED_DECISION = re.compile(r'"(permissionDecision|decision|continue)"\s*:')


def build(config: Command, surroundings: Surroundings) -> Link:
    plugin = config.plugin_root(surroundings.workspace)
    if plugin and not os.path.isdir(plugin):
        raise HookFault(f"has no plugin at {plugin}")
    seal = Seal.of(config, surroundings)
    wanted = config.where == "auto" and seal.runs_other_code and surroundings.sandboxed
    in_sandbox = wanted or config.where == "sandbox"
    workspace, env = str(surroundings.workspace), _environment(seal, surroundings)
    data = _plugin_data(plugin, surroundings, seal) if plugin else None
    if data:
        env |= {
            "CLAUDE_PLUGIN_ROOT": plugin,
            "CLAUDE_PLUGIN_DATA": str(data),
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    async def exchange(wire: Mapping[str, Any]) -> object:
        job = Job(config.command, wire, named_secrets(config, surroundings), seal.scripts)
        if data:
            # In the agent's home or on its PATH, a start-up file could switch the plugin off.
            folders = [plugin, os.path.join(workspace, PLUGIN_SETTINGS), str(_PYTHON_SITE)]
            own = {k: v for k, v in env.items() if k != "PATH" or not seal.runs_other_code}
            job = replace(job, folders=folders, env=own, home=data)
        await asyncio.to_thread(seal.verify)
        if not in_sandbox:
            # After the agent's `cd`, a relative name would find a script or rules of its own.
            cwd = workspace if seal.relative or plugin else wire.get("cwd", workspace)
            done = await run_on_host(job, cwd=cwd if os.path.isdir(cwd) else workspace, env=env)
        elif surroundings.sandbox is None:
            raise HookFault("needs a sandbox, and there is none here")
        else:
            done = await surroundings.sandbox(job)
        await asyncio.to_thread(seal.verify)
        return _output(done, config, seal, surroundings, in_sandbox=in_sandbox)

    link = event_link(config, surroundings, exchange)

    async def judge(call: Call) -> Answer:
        for path in seal.written_by(call):
            return deny(f"{path} is part of a hook that judges this run. Leave it as it is.")
        return PASS if link.judge is None else await link.judge(call)  # type: ignore[misc]

    protects = seal.digests or seal.folders
    return replace(
        link, judge=judge if protects else link.judge, closes=seal.closed, on_host=not in_sandbox
    )


def _plugin_data(plugin: str, surroundings: Surroundings, owner: Seal) -> Path:
    """A folder that a plugin's hooks share for the run, and that the agent cannot reach."""
    if surroundings.seals is None:
        folder = Path(tempfile.mkdtemp(prefix="plugin-data-"))
        weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
        return folder
    folder = surroundings.seals / f"data-{hashlib.sha256(os.fsencode(plugin)).hexdigest()[:16]}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _environment(seal: Seal, surroundings: Surroundings) -> dict[str, str]:
    path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    env = {"CLAUDE_PROJECT_DIR": str(surroundings.workspace)}
    if not seal.runs_other_code:
        path = [entry for entry in path if not surroundings.agent_writes(entry)]
        env |= {
            "PYTHONPATH": str(_PYTHON_SITE),
            "HOOKBOARD_WRITABLE": "\n".join(area.root for area in surroundings.written),
            "HOOKBOARD_SEALED": "\n".join(map(os.path.realpath, seal.scripts)),
        }
    return {**env, "PATH": os.pathsep.join(filter(os.path.isabs, path)) or os.defpath}


def _output(
    done: Finished, config: Command, seal: Seal, surroundings: Surroundings, *, in_sandbox: bool
) -> dict[str, Any]:
    stdout, stderr = (s.decode("utf-8-sig", "replace").strip() for s in (done.stdout, done.stderr))

    def end_of(text: str) -> str:
        # Cut after masking, or half a secret would stay.
        masked: str = surroundings.mask(text)
        return masked if len(masked) <= MAX_TOLD else f"[cut]\n{masked[-MAX_TOLD:]}"

    if done.status == 2:
        # Interpreters also exit with 2 when their script is missing.
        for script in seal.scripts:
            if os.path.basename(script) in stderr and not os.path.exists(script):
                raise HookFault(f"has no script at {script}")
        if not stderr and stdout.startswith("{"):
            with suppress(HookFault):
                said = read_json(stdout)
                specific = said.get("hookSpecificOutput")
                reason = isinstance(specific, dict) and specific.get("permissionDecisionReason")
                stderr = str(reason or said.get("reason") or "")
        return {"decision": "block", "reason": end_of(stderr or stdout)}
    if done.status != 0 and (objection := _objection(stdout, config)):
        return objection
    if done.status != 0:
        how = f"exit status {done.status}" if done.status > 0 else f"signal {-done.status}"
        how += " in the sandbox" if in_sandbox else ""
        said_last = end_of(f"{stdout}\n{stderr}".strip())
        raise HookFault(f"failed with {how}" + (f" ({said_last})" if said_last else ""))
    if done.oversized:
        raise too_large()
    if stdout.startswith("{"):
        return read_json(stdout)
    if config.event in _CONTEXT_EVENTS:
        return {"hookSpecificOutput": {"additionalContext": end_of(stdout)}}
    if _BURIED_DECISION.search(stdout):
        raise HookFault("gave a malformed answer (there is other text before its JSON)")
    return {}


def _objection(stdout: str, config: Command) -> dict[str, Any] | None:
    """A failing hook's answer, where it is at least as strict as the fault would be."""
    with suppress(HookFault):
        said = read_json(stdout)
        specific = said.get("hookSpecificOutput")
        verdict = isinstance(specific, dict) and specific.get("permissionDecision")
        if verdict == "deny" or said.get("decision") == "block":
            return said
        if said.get("continue") is False and config.event == "PreToolUse":
            why = said.get("stopReason")
            return {"continue": False, "stopReason": why, "decision": "block", "reason": why}
        if config.on_error == "warn" and (verdict == "ask" or said.get("continue") is False):
            return said
    return None


KIND = Kind(
    name="command",
    title="Command",
    description="Runs a Claude Code hook's shell command unchanged, or your tests before the "
    "agent may finish.",
    config=Command,
    build=build,
    runs_code=True,
)
