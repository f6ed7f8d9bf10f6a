"""The built-ins as plain SDK hook callbacks, each usable alone in a hand-built session."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from hooks_registry.builtins.file_scope import file_scope_gate
from hooks_registry.builtins.modes import plan_gate, step_gate
from hooks_registry.builtins.subagents import (
    subagent_foreground_gate,
    subagent_tools_gate,
    subagent_type_gate,
)
from hooks_registry.calls import Judge, Mode
from hooks_registry.decisions import Asker
from hooks_registry.facts.scope import FileScope, areas
from hooks_registry.guard import Guard
from hooks_registry.links import Link
from hooks_registry.protocol.wire import Callback, read_call, write_decision
from hooks_registry.record.transcript import RESULT_EVENTS, Transcript
from hooks_registry.secrecy.masking import Masker

ModeSource = Mode | Callable[[], Mode]
"""A mode, or a function that gives the present one."""


def create_transcript_logger(
    path: str | Path, secrets: Mapping[str, str] | None = None
) -> Callback:
    """Register it for PreToolUse, PostToolUse and PostToolUseFailure."""
    transcript = Transcript(Path(path), Masker(secrets))

    async def log(wire: Any, tool_use_id: str | None, context: Any) -> dict[str, Any]:
        wire = {"tool_use_id": tool_use_id, **wire}
        if wire.get("hook_event_name") in RESULT_EVENTS:
            transcript.result(wire)
            return {}
        try:
            transcript.call(wire)
        except Exception as error:
            return _denial(f"The call could not be recorded ({error}), so it was not run.")
        return {}

    return log


def create_file_scope_gate(
    workspace: str | Path,
    readable: Iterable[str] = (".",),
    writable: Iterable[str] = (".",),
    denied: Iterable[str] = (),
    *,
    protected: Iterable[str | Path] = (),
    searches_omit_denied: bool = False,
) -> Callback:
    """A hook cannot filter a search, so one that may reach a denied file is denied.

    Pass `searches_omit_denied=True` once `Read(...)` rules in `disallowed_tools` cover `denied`.
    """
    scope = FileScope.of(
        workspace,
        readable=_listed(readable),
        writable=_listed(writable),
        denied=_listed(denied),
        protected=map(os.path.expanduser, _listed(protected)),
    )
    gate = file_scope_gate(scope, searches_omit_denied=searches_omit_denied)
    return _alone("file_scope", gate, cwd=str(scope.workspace))


def create_plan_gate(
    workspace: str | Path = ".",
    plan_files: Iterable[str] = (),
    read_only_tools: Sequence[str] = (),
    *,
    mode: ModeSource = "plan",
) -> Callback:
    real = Path(workspace).resolve()
    gate = plan_gate(areas(_listed(plan_files), real), _listed(read_only_tools))
    return _alone("plan", gate, mode=mode, cwd=str(real))


def create_subagent_type_gate(allowed: Collection[str]) -> Callback:
    return _alone("subagent_type", subagent_type_gate(_listed(allowed)))


def create_subagent_bash_gate(
    main_tools: Sequence[str] | None = None,
    subagent_tools: Mapping[str, Sequence[str]] | None = None,
) -> Callback:
    """With no arguments, it denies Bash to the main agent and nothing else."""
    if subagent_tools is None:
        subagent_tools = {"a subagent": ["Bash"]} if main_tools is None else {}
    own = {name: _listed(tools) for name, tools in subagent_tools.items()}
    main = None if main_tools is None else _listed(main_tools)
    return _alone("subagent_bash", subagent_tools_gate(main, own))


def create_subagent_foreground_gate() -> Callback:
    return _alone("subagent_foreground", subagent_foreground_gate)


def create_step_gate(ask: Asker | None = None, *, mode: ModeSource = "interactive") -> Callback:
    """Give its matcher a `timeout` as long as a person may take."""
    return _alone("step", step_gate, mode=mode, ask=ask)


def _alone(
    name: str,
    judge: Judge,
    *,
    mode: ModeSource = "guided",
    ask: Asker | None = None,
    cwd: str | None = None,
) -> Callback:
    guard = Guard([Link(name, judge, builtin=True)], ask=ask)
    turn: str | None = None

    async def gate(wire: Any, tool_use_id: str | None, context: Any) -> dict[str, Any]:
        nonlocal turn
        if wire.get("hook_event_name", "PreToolUse") != "PreToolUse":
            return {}
        # The SDK runs the call when a callback raises, so nothing may escape.
        try:
            if turn is None or turn != wire.get("prompt_id"):
                guard.new_turn()
            turn = wire.get("prompt_id")
            guard.mode = cast(Mode, (mode() if callable(mode) else mode).strip().lower())
            decision = await guard.decide(read_call(wire, tool_use_id, cwd=cwd))
        except Exception as error:
            return _denial(f"The hook {name} failed ({error}), so the call was not run.")
        return write_decision(decision, approve=False)

    return gate


def _denial(reason: str) -> dict[str, Any]:
    verdict = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}


def _listed(entries: Iterable[str | Path]) -> list[str]:
    """One string is one entry; read as its characters, "/" among them would open everything."""
    return [str(entries)] if isinstance(entries, str | Path) else list(map(str, entries))
