"""HOOKBOARD_SESSION_OPENER: a function that may add hooks and MCP servers, and nothing else."""

import asyncio
import dataclasses
import inspect
from typing import Any

from claude_agent_sdk import HookMatcher
from django.conf import settings
from django.utils.module_loading import import_string

from hooks_registry.errors import HookboardError
from hooks_registry.protocol.wire import OnOwnThread
from sessions.agent.mcp_servers import stdio_entry
from sessions.models import Run
from sessions.options import Additions, BuiltSession


def open_session(run: Run, built: BuiltSession) -> Additions:
    """Shows `built` to the opener, and returns what it added. Any other change is an error."""
    name = settings.SESSION_OPENER
    before = _fixed_parts(built)
    matchers = {event: own[0] for event, own in (built.options.hooks or {}).items()}
    matchers_before = _snapshot(matchers)
    servers_before = _snapshot(built.options.mcp_servers)
    try:
        opened = import_string(name.replace(":", "."))(run, built)
        opened = asyncio.run(opened) if inspect.iscoroutine(opened) else opened
    except Exception as error:
        raise HookboardError(f"The session opener {name} failed: {error!r}") from error
    if not isinstance(opened, BuiltSession):
        raise HookboardError(f"The session opener {name} must return the session that it gets.")

    changed = [part for part, now in _fixed_parts(opened).items() if now != before[part]]
    hooks, servers = opened.options.hooks or {}, opened.options.mcp_servers
    if _snapshot(matchers) != matchers_before or any(
        own not in hooks.get(event, []) for event, own in matchers.items()
    ):
        changed.append("the built-in hooks")
    if not isinstance(servers, dict) or any(
        _snapshot(servers.get(server)) != own for server, own in servers_before.items()
    ):
        changed.append("the spec's MCP servers")
    if changed:
        raise HookboardError(
            f"The session opener {name} changed {', '.join(changed)}. It may only append hook "
            "matchers and add MCP servers."
        )

    added: dict[str, Any] = {
        event: [_on_own_threads(matcher) for matcher in listed if matcher != matchers.get(event)]
        for event, listed in hooks.items()
    }
    assert isinstance(servers, dict)
    new = {name: server for name, server in servers.items() if name not in servers_before}
    return Additions(added, {name: _without_the_key(name, new[name], built) for name in new})


def _without_the_key(name: str, server: Any, built: BuiltSession) -> Any:
    if "command" not in server:
        return server
    argv, env = [server["command"], *server.get("args", ())], server.get("env", {})
    run_dir = built.transcript_path.parent
    return stdio_entry(name, argv, built.scope.workspace, env, run_dir, built.cli_env)


def _on_own_threads(entry: Any) -> HookMatcher:
    matcher = entry if isinstance(entry, HookMatcher) else HookMatcher(hooks=[entry])
    return dataclasses.replace(matcher, hooks=[OnOwnThread(hook) for hook in matcher.hooks])


def _fixed_parts(built: BuiltSession) -> dict[str, Any]:
    options = {f"options.{name}": value for name, value in vars(built.options).items()}
    del options["options.hooks"], options["options.mcp_servers"]
    others = {name: value for name, value in vars(built).items() if name != "options"}
    parts = {**options, **others, "spec": built.spec.model_dump(), "the chain": vars(built.guard)}
    return {name: _snapshot(value) for name, value in parts.items()}


def _snapshot(value: Any) -> Any:
    """A copy of the containers that keeps callbacks and other objects as they are."""
    if dataclasses.is_dataclass(value):
        return {f.name: _snapshot(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_snapshot(item) for item in value]
    return value
