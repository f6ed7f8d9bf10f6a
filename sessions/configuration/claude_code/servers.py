"""The servers of .mcp.json."""

import os
import re
from collections.abc import Collection
from itertools import pairwise
from typing import Any

from sessions.configuration.claude_code.draft import ImportDraft
from sessions.configuration.claude_code.formats import Server, Servers, Settings, as_text
from sessions.configuration.claude_code.project import SERVERS
from sessions.configuration.claude_code.secret_detection import (
    REFERENCE,
    holds_a_credential,
    is_credential,
)

_TYPES = {"stdio": "stdio", "http": "http", "streamable-http": "http"}
_DOWNLOADERS = ("npx", "pnpx", "bunx", "uvx", "pipx", "docker", "podman")
_LOCAL_FILE = re.compile(r"\.\.?(/.*)?|[\w.-][\w./-]*\.([cm]?[jt]s|py|sh|json|ya?ml|toml|env)")


def carry_servers(
    draft: ImportDraft, listed: Servers, settings: Collection[Settings], file: str = SERVERS
) -> None:
    servers = draft.spec.setdefault("mcp_servers", {})
    for key in listed.other_keys():
        draft.leave_out(f"{file}, {key}", "Servers belong under mcpServers.")
    for name, server in listed.mcp_servers.items():
        where = f"{file}, server {name}"
        if name in servers:
            draft.leave_out(where, "Another file has a server of this name.")
            continue
        if why := _turned_off(name, server, settings) or _unfit(draft, server):
            draft.leave_out(where, why)
            continue
        said = len(draft.warnings)
        carried = _carried(draft, name, server, where)
        if why := draft.problem_with(mcp_servers={name: carried}):
            del draft.warnings[said:]
            draft.leave_out(where, why)
            continue
        servers[name] = carried
        for key in server.other_keys():
            draft.leave_out(f"{where}, {key}", "Hookboard has no such setting.")
        if not any(
            each.enable_all_project_mcp_servers or name in each.enabled_mcpjson_servers
            for each in settings
        ):
            draft.warnings.append(
                f"The project's settings have not approved the MCP server {name}. "
                "Launching this spec starts it, so remove it there unless you trust it."
            )


def _turned_off(name: str, server: Server, settings: Collection[Settings]) -> str | None:
    for each in settings:
        # An entry that goes by command or URL might mean this server.
        denied = any(entry.get("serverName", name) == name for entry in each.denied_mcp_servers)
        allowed = each.allowed_mcp_servers is None or any(
            entry.get("serverName") == name for entry in each.allowed_mcp_servers
        )
        if denied or not allowed or name in each.disabled_mcpjson_servers:
            return "The project's settings turn it off."
    return "It is turned off." if server.disabled else None


def _unfit(draft: ImportDraft, server: Server) -> str | None:
    if server.type not in (None, *_TYPES):
        return f"Hookboard speaks stdio and http, not {server.type}."
    args = [_filled(draft, as_text(arg)) for arg in server.args]
    flagged = any(
        re.fullmatch(r"--?[\w-]+", flag) and value[:1] not in "-$" and is_credential(flag, value)
        for flag, value in pairwise(args)
    )
    texts = [*args, _filled(draft, server.command), _filled(draft, server.url)]
    if flagged or any(map(holds_a_credential, texts)):
        return (
            "Its command line or URL seems to hold a credential, and only env and headers can "
            "refer to a secret. Move it there."
        )
    return None


def _filled(draft: ImportDraft, text: str) -> str:
    def fill(found: re.Match[str]) -> str:
        name, default = found.groups()
        return found[0] if default is None or is_credential(name, default) else default

    return REFERENCE.sub(fill, draft.with_known_variables(text))


def _carried(draft: ImportDraft, name: str, server: Server, where: str) -> dict[str, Any]:
    def referring(values: dict[str, Any], part: str) -> dict[str, str]:
        return {
            key: draft.with_references(key, as_text(value), name, f"{where}, {part}.{key}")
            for key, value in values.items()
        }

    if _TYPES.get(server.type or "", "http" if server.url else "stdio") == "http":
        headers = referring(server.headers, "headers")
        return {"type": "http", "url": _filled(draft, server.url), "headers": headers}
    command = _filled(draft, server.command)
    args = [_filled(draft, as_text(arg)) for arg in server.args]
    # The project itself, as in Claude Code. The agent works on a copy, so cannot change it.
    cwd = _filled(draft, server.cwd) or draft.spec.get("workspace", {}).get("path", "")
    if not cwd and _needs_the_project(command, args):
        cwd = "{workspace}"
        draft.warnings.append(
            f"The MCP server {name} starts in the workspace, so it may run files that the agent "
            "has changed. To prevent that, set its working folder to the project's own."
        )
    return {"command": command, "args": args, "cwd": cwd, "env": referring(server.env, "env")}


def _needs_the_project(command: str, args: list[str]) -> bool:
    """Whether a server needs the project's files. A downloaded one starts in an empty folder."""
    return os.path.basename(command) not in _DOWNLOADERS or any(map(_LOCAL_FILE.fullmatch, args))
