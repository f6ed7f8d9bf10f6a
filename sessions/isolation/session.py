"""Everything about one session's process, as parts for its `ClaudeAgentOptions`."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hooks_registry.hosts import without_port
from hooks_registry.scope import FileScope
from sessions.isolation import credentials
from sessions.isolation.folders import Folders
from sessions.isolation.leftovers import PLACEHOLDERS, take_inventory
from sessions.isolation.patterns import git_ignores, gitignore_path, search_rules
from sessions.isolation.processes import MARK, write_launcher
from sessions.isolation.proxy import BoxProxy
from sessions.isolation.reach import Reach, is_under
from sessions.isolation.sandbox import sandbox_settings
from sessions.isolation.shell import (
    direct_hosts,
    expanded,
    prepare_git,
    prepare_shell,
    workspace_confinement,
)
from sessions.isolation.toolchains import search_path

if TYPE_CHECKING:
    from claude_agent_sdk import SandboxSettings

INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "TZ", "USER")
# Let through even if they are set on the options afterwards.
SET_LATER = (*credentials.KEYS, "ANTHROPIC_BASE_URL", *credentials.TUNING, *credentials.CA_BUNDLES)
SWITCHES = {
    # Otherwise the CLI shows the model files with no hook: one that it wrote and a command has
    # changed since, and any that a skill names with `@path`.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    # Otherwise the CLI runs git in the workspace, and tells the model of files it may not read.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    "DISABLE_AUTOUPDATER": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
}


@dataclass(frozen=True)
class Isolation:
    cwd: Path
    cli_path: Path
    env: dict[str, str] = field(repr=False)
    settings: dict[str, Any]
    sandbox: "SandboxSettings | None"
    disallowed_tools: list[str]
    guidance: str
    proxy: BoxProxy | None = None


def isolate(
    *,
    scope: FileScope,
    run_dir: Path,
    sandbox: bool,
    domains: Sequence[str],
    bash_env: Mapping[str, str],
    cli_env: Mapping[str, str],
    scripted: bool = False,
    ask_for_hosts: bool = False,
    home: Path | None = None,
    spec_env: Mapping[str, str] | None = None,
    failures_as_output: bool = False,
) -> Isolation:
    """Prepare `run_dir` for a session. `end_agent` and then `tidy` undo it."""
    folders = Folders(run_dir, home)
    folders.create()
    reach = Reach.of(scope)
    env = _cli_environment(scope, folders, cli_env, scripted=scripted)
    names = [*env, *(() if scripted else SET_LATER)]

    # The CLI's sandbox lets commands read and write all of the working folder.
    narrowed = sandbox and not reach.writes_workspace
    nested = narrowed and sys.platform == "linux"
    cwd = folders.scratch if narrowed and not nested else scope.workspace
    cwd.mkdir(exist_ok=True)
    git = prepare_git(folders, ignored=_prepare_workspace(scope, reach, folders) if sandbox else [])
    env |= prepare_shell(
        folders=folders,
        hidden=filter(credentials.is_hidden_from_bash, [*names, *credentials.KEYS]),
        variables={
            **git,
            **(direct_hosts([*map(without_port, domains)]) if sandbox else {}),
            **expanded(spec_env or {}, folders, scope.workspace),
            **bash_env,
        },
        confinement=workspace_confinement(reach) if nested else [],
        failures_as_output=failures_as_output,
    )

    settings: dict[str, Any] = {
        "autoMemoryEnabled": False,
        "disableAllHooks": True,
        "disableSkillShellExecution": True,
        "permissions": {"deny": search_rules(scope.denied)},
    }
    if scripted:
        settings["skipWebFetchPreflight"] = True
    return Isolation(
        cwd=cwd,
        cli_path=write_launcher(folders, [*names, *env]),
        env=env,
        settings=settings,
        sandbox=sandbox_settings(
            scope=scope,
            reach=reach,
            cwd=cwd,
            folders=folders,
            env=env,
            domains=[*map(without_port, domains)],
            ask_for_hosts=ask_for_hosts,
        )
        if sandbox
        else None,
        # Unlike the rules in the settings, these do not reach the sandbox.
        disallowed_tools=search_rules(scope.unsearched),
        guidance=_guidance(scope, reach, cwd) if sandbox else "",
    )


def _cli_environment(
    scope: FileScope, folders: Folders, cli_env: Mapping[str, str], *, scripted: bool
) -> dict[str, str]:
    env = {name: os.environ[name] for name in INHERITED if name in os.environ}
    if scripted:
        harmless = (*credentials.TUNING, *credentials.CA_BUNDLES)
        env |= {name: os.environ[name] for name in harmless if name in os.environ}
    else:
        env |= credentials.model_credentials({**os.environ, **cli_env})
        if credentials.uses_cloud_provider(env):
            _link_cloud_credentials(folders.cli_home)
    # The CLI runs git and more outside the sandbox, so none may come from where the agent writes.
    written = [str(scope.workspace), *(area.root for area in scope.writable)]
    path = [entry for entry in search_path(os.environ) if not is_under(entry.resolve(), written)]
    return {
        **env,
        **SWITCHES,
        "PATH": os.pathsep.join(map(str, path)) or os.defpath,
        "HOME": str(folders.cli_home),
        "TMPDIR": str(folders.temp),
        "CLAUDE_CODE_TMPDIR": str(folders.temp),
        "CLAUDE_CONFIG_DIR": str(folders.config),
        MARK: folders.id,
        **cli_env,
    }


def _link_cloud_credentials(cli_home: Path) -> None:
    for name in credentials.CREDENTIAL_FOLDERS:
        link, real = cli_home / name, Path.home() / name
        if real.is_dir() and not link.is_symlink():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(real)


def _prepare_workspace(scope: FileScope, reach: Reach, folders: Folders) -> list[str]:
    """Ready the workspace for the sandbox's mounts, and return what git must ignore there."""
    # Only what exists can be mounted. A name with a suffix is taken for a file.
    wanted = [path for path in reach.in_workspace(reach.writable) if not path.suffix]
    denied = reach.in_workspace(Path(area.root) for area in scope.denied if not area.is_glob)
    take_inventory(folders, workspace=scope.workspace, mounts=[*wanted, *denied])
    for path in wanted:
        if not os.path.lexists(path):
            path.mkdir(parents=True, exist_ok=True)
    names = (*PLACEHOLDERS, ".claude")
    absent = [f"/{name}" for name in names if not os.path.lexists(scope.workspace / name)]
    return [*absent, *_new_settings(scope.workspace / ".claude"), *git_ignores(scope)]


def _new_settings(folder: Path) -> list[str]:
    """Where .claude exists, the placeholders are inside it, under names that vary with the CLI."""
    if folder.is_symlink() or not folder.is_dir():
        return []
    present = (name for name in os.listdir(folder) if name.isprintable())
    return ["/.claude/*", *(f"!{gitignore_path(f'/.claude/{name}')}" for name in present)]


def _guidance(scope: FileScope, reach: Reach, cwd: Path) -> str:
    lines = []
    if cwd != reach.workspace:
        lines.append(
            f"The workspace is {reach.workspace}. The working directory is only a scratch folder, "
            "so use absolute paths."
        )
    places = ", ".join([*map(str, reach.writable), "$HOME"])
    lines.append(f"Bash can write only under {places} and $TMPDIR. Other writes fail or are lost.")
    if scope.denied and reach.writes_workspace:
        lines.append(
            "If git fails on a tracked file that you may not read, add your files by name."
        )
    if reach.left_out:
        lines.append(f"Use the file tools, not Bash, for {', '.join(reach.left_out)}.")
    return "\n".join(lines)
