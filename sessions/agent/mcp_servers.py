"""A spec's MCP servers as the CLI's configuration file, with their secrets filled in."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hooks_registry.errors import HookboardError
from sessions.agent import mcp_launcher
from sessions.isolation.credentials import CA_BUNDLES, PROXIES
from sessions.isolation.folders import Folders
from sessions.isolation.processes import MARK, in_python
from sessions.specs.mcp import SECRET_REFERENCE, McpServer

_FROM_THE_CLI = ("PATH", "LANG", "LC_ALL", "TZ", "USER", MARK, *PROXIES, *CA_BUNDLES)


def write_mcp_config(
    servers: Mapping[str, McpServer],
    run_dir: Path,
    workspace: Path,
    secrets: Mapping[str, str],
    cli_env: Mapping[str, str],
) -> Path:
    def placed(text: str) -> str:
        return text.replace("{workspace}", str(workspace)).replace("{home}", str(Path.home()))

    def filled(values: Mapping[str, str]) -> dict[str, str]:
        return {
            key: SECRET_REFERENCE.sub(lambda found: secrets[found[1]], placed(value))
            for key, value in values.items()
        }

    entries: dict[str, Any] = {}
    for name, server in servers.items():
        if server.type == "http":
            headers = filled(server.headers)
            # The CLI would fill it from its own environment, which holds the model's key.
            if any("${" in value for value in headers.values()):
                raise HookboardError(f"A secret in the headers of {name} holds ${{. Use another.")
            entries[name] = {"type": "http", "url": server.url, "headers": headers}
            continue
        argv = [os.path.expanduser(placed(server.command)), *map(placed, server.args)]
        cwd = workspace / os.path.expanduser(placed(server.cwd)) if server.cwd else None
        entries[name] = stdio_entry(name, argv, cwd, filled(server.env), run_dir, cli_env)
    return _write(run_dir / "mcp.json", {"mcpServers": entries})


def stdio_entry(
    name: str,
    argv: Sequence[str],
    cwd: Path | None,
    env: Mapping[str, str],
    run_dir: Path,
    cli_env: Mapping[str, str],
) -> dict[str, Any]:
    """Starts a server without the model's key, and with the machine's own /tmp."""
    folders, folder = Folders(run_dir), _log(run_dir, name).with_suffix("")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    inherited = {one: cli_env[one] for one in _FROM_THE_CLI if one in cli_env}
    # Its first entry keeps the CLI from running git.
    inherited["PATH"] = inherited["PATH"].removeprefix(f"{folders.no_git}{os.pathsep}")
    launch = {
        "argv": list(argv),
        "cwd": str(cwd or folder),
        "log": str(_log(run_dir, name)),
        "env": {**inherited, "HOME": str(Path.home()), **env},
    }
    file = _write(Path(f"{folder}.json"), launch)
    command, *handover = [*in_python("handover"), str(folders.temp / "outside")]
    launcher = [sys.executable, "-I", "-S", mcp_launcher.__file__, str(file)]
    return {"command": command, "args": [*handover, *launcher]}


def server_stderr(run_dir: Path, server: str) -> str:
    """What a stdio server wrote to stderr."""
    log = _log(run_dir, server)
    return log.read_text(errors="replace", encoding="utf-8").strip() if log.is_file() else ""


def _log(run_dir: Path, server: str) -> Path:
    return run_dir / "mcp" / f"{quote(server, safe='')}.log"


def _write(path: Path, content: Any) -> Path:
    path.touch(mode=0o600)
    path.write_text(json.dumps(content), encoding="utf-8")
    return path
