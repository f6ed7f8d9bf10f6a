"""Sends the CLI of a session that has WebFetch through a proxy, and reports what that refuses."""

import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hooks_registry.calls import Reaction
from hooks_registry.decisions import ChainDecision
from hooks_registry.links import Link
from hooks_registry.record.transcript import Transcript
from sessions.agent.session_config import SessionConfig
from sessions.isolation import Isolation
from sessions.isolation.credentials import PROXIES
from sessions.isolation.folders import Folders
from sessions.isolation.proxy.base_server import close_with_session
from sessions.isolation.proxy.fetches import FetchProxy
from sessions.isolation.proxy.outbound import Refused
from sessions.specs.definition import SpecDefinition

# Holds shell code. In the script itself, a proxy's password would show in each command line.
_RESTORE = "AGENT_SHELL_PROXIES"


def with_proxy_names(config: SessionConfig, spec: SpecDefinition) -> SessionConfig:
    """Reserves what `WebFetches` sets: the CLI gets only the names that `isolate` has seen."""
    if not spec.has_tool("WebFetch"):
        return config
    inherited = "" if spec.scripted else os.environ.get("https_proxy", "")
    return replace(config, env={"https_proxy": inherited, _RESTORE: "", **config.env})


class WebFetches:
    """Opens the proxy of a session that has WebFetch, and explains the connections that fail."""

    def __init__(
        self,
        isolation: Isolation,
        links: Iterable[Link],
        transcript: Transcript,
        spec: SpecDefinition,
        run_dir: Path,
    ) -> None:
        self._transcript = transcript
        self._ended: dict[str | None, ChainDecision] = {}
        before = isolation.env
        for name in ("https_proxy", _RESTORE):
            if not before[name]:
                del before[name]
        # A hook that only observes or tightens opens nothing.
        opening = (link for link in links if not (link.observe or link.tighten_only))
        covered = [host for link in opening for host in link.fetchable]
        self._proxy = FetchProxy(environ=before, covered=covered, running=self._running)
        close_with_session(Folders(run_dir), self._proxy)
        # WebFetch would take any way past the proxy too, so the proxy itself applies NO_PROXY.
        ours = {name: "" if name.lower() == "no_proxy" else self._proxy.url for name in PROXIES}
        self.env = {**before, **ours, _RESTORE: ""}
        """The CLI's variables. MCP servers get `isolation.env`, which does not name the proxy."""
        if spec.unsandboxed:
            exports = (f"export {n}={shlex.quote(before[n])}" for n in ours if n in before)
            self.env[_RESTORE] = "; ".join([f"unset {_RESTORE} {' '.join(ours)}", *exports])
            script = Path(before["CLAUDE_ENV_FILE"])
            script.write_text(
                f'eval "${_RESTORE}"\n{script.read_text(encoding="utf-8")}', encoding="utf-8"
            )

    def _running(self) -> dict[str | None, object]:
        """Called on the proxy's thread. A call's decision is on record before the call starts."""
        return {
            call: decision.call.tool_input.get("url")
            for call, decision in self._transcript.decisions.copy().items()
            if (decision.call.tool_name, decision.verdict) == ("WebFetch", "allow")
            and self._ended.get(call) is not decision
        }

    async def explain(self, wire: Mapping[str, Any], finished: Reaction) -> Reaction:
        """Adds the cause of a failed fetch to its result, and records a refused one."""
        allowed = self._transcript.decisions.get(wire.get("tool_use_id"))
        if allowed is None or allowed.call.tool_name != "WebFetch":
            return finished
        call = allowed.call
        self._ended[call.tool_use_id] = allowed
        failure = self._proxy.failures.pop(call.tool_use_id, None)
        if failure is None or wire["hook_event_name"] != "PostToolUseFailure":
            return finished
        target, error = failure
        cause = f"WebFetch could not connect to {target}: {error}."
        if isinstance(error, Refused):
            cause = (
                f"Hookboard refused WebFetch's connection to {target}: {error}. Such a host can be "
                "fetched only if a domain_allowlist hook of the spec lists it."
            )
            denial = ChainDecision(call, call.tool_input, "deny", cause, source="cli")
            await self._transcript.decision(denial)
        return replace(finished, context=f"{cause}\n{finished.context}".strip())
