"""Sends the CLI of a session that has WebFetch through a proxy, and reports what that refuses."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions

from hooks_registry.calls import Reaction
from hooks_registry.decisions import Decision
from hooks_registry.protocol.dispatch import Dispatcher
from sessions.agent.session_config import SessionConfig
from sessions.isolation import Isolation
from sessions.isolation.credentials import PROXIES
from sessions.isolation.folders import Folders
from sessions.isolation.proxy.fetches import FetchProxy
from sessions.isolation.proxy.listening import close_with_session
from sessions.isolation.proxy.outbound import Refused
from sessions.specs.definition import SpecDefinition

# Holds shell code. In the script itself, a proxy's password would show in each command line.
_RESTORE = "AGENT_SHELL_PROXIES"


def with_proxy_names(config: SessionConfig, spec: SpecDefinition) -> SessionConfig:
    """Reserves what `guard_fetches` sets: the CLI gets only the names that `isolate` has seen."""
    if not spec.has_tool("WebFetch"):
        return config
    inherited = "" if spec.scripted else os.environ.get("https_proxy", "")
    return replace(config, env={"https_proxy": inherited, _RESTORE: "", **config.env})


def guard_fetches(
    options: ClaudeAgentOptions,
    isolation: Isolation,
    dispatcher: Dispatcher,
    spec: SpecDefinition,
    run_dir: Path,
) -> None:
    """Only `options.env` names the proxy. `isolation.env`, which MCP servers get, is as before."""
    if not spec.has_tool("WebFetch"):
        return
    before = isolation.env
    for name in ("https_proxy", _RESTORE):
        if not before[name]:
            del before[name]
    proxy = _Fetches(dispatcher, before).proxy
    close_with_session(Folders(run_dir), proxy)
    # WebFetch would take any way past the proxy too, so the proxy itself applies NO_PROXY.
    ours = {name: "" if name.lower() == "no_proxy" else proxy.url for name in PROXIES}
    options.env = {**before, **ours, _RESTORE: ""}
    if spec.unsandboxed:
        exports = (f"export {name}={shlex.quote(before[name])}" for name in ours if name in before)
        options.env[_RESTORE] = "; ".join([f"unset {_RESTORE} {' '.join(ours)}", *exports])
        script = Path(before["CLAUDE_ENV_FILE"])
        script.write_text(f'eval "${_RESTORE}"\n{script.read_text()}')


class _Fetches:
    def __init__(self, dispatcher: Dispatcher, environ: Mapping[str, str]) -> None:
        self._transcript = dispatcher.transcript
        self._ended: dict[str | None, Decision] = {}
        self._finish_others, dispatcher.finish_result = dispatcher.finish_result, self._finish
        # A hook that only observes, or was added at launch, opens nothing.
        links = (link for link in dispatcher.guard.links if not (link.observe or link.tighten_only))
        covered = [host for link in links for host in link.fetchable]
        self.proxy = FetchProxy(environ=environ, covered=covered, running=self._running)

    def _running(self) -> dict[str | None, object]:
        """Called on the proxy's thread. A call's decision is on record before the call starts."""
        return {
            call: decision.call.tool_input.get("url")
            for call, decision in self._transcript.decisions.copy().items()
            if (decision.call.tool_name, decision.verdict) == ("WebFetch", "allow")
            and self._ended.get(call) is not decision
        }

    async def _finish(self, wire: Mapping[str, Any]) -> Reaction:
        finished = await self._finish_others(wire) if self._finish_others else Reaction()
        allowed = self._transcript.decisions.get(wire.get("tool_use_id"))
        if allowed is None or allowed.call.tool_name != "WebFetch":
            return finished
        call = allowed.call
        self._ended[call.tool_use_id] = allowed
        failure = self.proxy.failures.pop(call.tool_use_id, None)
        if failure is None or wire["hook_event_name"] != "PostToolUseFailure":
            return finished
        target, error = failure
        cause = f"WebFetch could not connect to {target}: {error}."
        if isinstance(error, Refused):
            cause = (
                f"Hookboard refused WebFetch's connection to {target}: {error}. Such a host can be "
                "fetched only if a domain_allowlist hook of the spec lists it."
            )
            denial = Decision(call, call.tool_input, "deny", cause, source="cli")
            await self._transcript.decision(denial)
        return replace(finished, context=f"{cause}\n{finished.context}".strip())
