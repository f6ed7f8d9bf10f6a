"""The settings of the CLI's own sandbox, which macOS uses, from a file scope."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hooks_registry.analysis.hosts import without_port
from hooks_registry.facts.scope import FileScope
from sessions.isolation.box_plan import BoxRules
from sessions.isolation.credentials import CA_BUNDLES, is_hidden_from_bash
from sessions.isolation.folders import Folders, temp_root
from sessions.isolation.patterns import sandbox_path, sandbox_patterns
from sessions.isolation.reach import Reach, is_closed, is_under
from sessions.isolation.toolchains import SYSTEM_FOLDERS, toolchain_folders

if TYPE_CHECKING:
    from claude_agent_sdk import SandboxSettings


def seatbelt_settings(
    scope: FileScope,
    reach: Reach,
    cwd: Path,
    folders: Folders,
    env: Mapping[str, str],
    rules: BoxRules,
) -> "SandboxSettings":
    closed = [*_personal_folders(), *scope.protected, folders.run_dir, temp_root()]
    programs = toolchain_folders(os.environ)
    programs += [Path(env[name]).resolve() for name in CA_BUNDLES if name in env]
    opened = [path for path in programs if is_under(path, closed) and not is_closed(scope, path)]
    # The temp folder holds the shell and the socket of the sandbox's proxy.
    opened += [*reach.readable, folders.temp, folders.given]
    if reach.reads_workspace:
        opened.append(scope.workspace)
    # The CLI opens its working folder by itself.
    writable = [path for path in (*reach.writable, folders.bash_home) if path != cwd]
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        # Only the chain approves a call.
        "autoAllowBashIfSandboxed": False,
        "network": {
            "allowedDomains": list(map(without_port, rules.domains)),
            "strictAllowlist": not rules.ask_for_hosts,
        },
        "filesystem": {
            "denyRead": [
                *map(sandbox_path, dict.fromkeys(closed)),
                *sandbox_patterns([*scope.denied, *scope.hidden]),
            ],
            "allowRead": [
                *map(sandbox_path, dict.fromkeys(opened)),
                folders.tool_results,
            ],
            "allowWrite": list(map(str, writable)),
            "denyWrite": [
                area.root
                for area in (*scope.denied, *scope.hidden, *scope.read_only)
                if not area.is_glob
            ],
        },
        "credentials": {
            "preset": "standard",
            "envVars": [
                {"name": name, "mode": "deny"} for name in env if is_hidden_from_bash(name)
            ],
        },
    }


def _personal_folders() -> list[Path]:
    """Everything but the system's folders: the sandbox can only be told what to close."""
    top = [path for path in Path("/").iterdir() if path.is_dir() and not path.is_symlink()]
    personal = [path for path in top if path.name not in SYSTEM_FOLDERS]
    return [path for path in (*personal, Path.home().resolve()) if path != Path("/")]
