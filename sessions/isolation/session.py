"""Everything about one session's process, as parts for its `ClaudeAgentOptions`."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hooks_registry.facts.scope import FileScope
from sessions.isolation import credentials
from sessions.isolation.box_mounts import around_cli
from sessions.isolation.box_plan import BoxRules, prepare_box
from sessions.isolation.folders import Folders
from sessions.isolation.leftovers import take_inventory
from sessions.isolation.patterns import git_ignores, search_rules
from sessions.isolation.processes import MARK, in_python, write_launcher, write_script
from sessions.isolation.proxy import BoxProxy, open_box_proxy
from sessions.isolation.reach import Reach, is_under
from sessions.isolation.seatbelt import seatbelt_settings
from sessions.isolation.shell import prepare_git, prepare_shell, use_shell
from sessions.isolation.toolchains import search_path

if TYPE_CHECKING:
    from claude_agent_sdk import SandboxSettings

# The launcher passes these on even if a caller sets them on the options afterwards.
SET_LATER = (*credentials.KEYS, "ANTHROPIC_BASE_URL", *credentials.TUNING, *credentials.CA_BUNDLES)
_LOADED_FROM_HOME = (".bash", ".claude", ".profile", ".ripgreprc", ".z")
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
    """The working folder, launcher, environment and settings with which to start the CLI."""

    cwd: Path
    cli_path: Path
    env: dict[str, str] = field(repr=False)
    settings: dict[str, Any]
    sandbox: "SandboxSettings | None"
    """The settings of the CLI's own sandbox, which only macOS uses."""
    guidance: str
    proxy: BoxProxy | None = None


def isolate(
    *,
    scope: FileScope,
    folders: Folders,
    sandbox: BoxRules | None,
    variables: Mapping[str, str],
    cli_env: Mapping[str, str],
    scripted: bool = False,
    failures_as_output: bool = False,
) -> Isolation:
    """Prepare the folders for a session. `end_agent` and then `tidy` undo it.

    `variables` are for commands, which run in a box if `scope` has one.
    """
    folders.create()
    folders.config.mkdir(mode=0o700, parents=True, exist_ok=True)
    reach = Reach.of(scope)
    take_inventory(folders, reach if sandbox else None)
    env = _cli_environment(scope, folders, cli_env, scripted=scripted)
    names = [*env, *(() if scripted else SET_LATER)]
    settings: dict[str, Any] = {
        "autoMemoryEnabled": False,
        "disableAllHooks": True,
        "disableSkillShellExecution": True,
        "permissions": {"deny": search_rules([*scope.denied, *scope.unsearched])},
        # Before each fetch the CLI asks Anthropic's API, which is often blocked where it is unused.
        "skipWebFetchPreflight": scripted or not credentials.goes_to_anthropic(env),
    }
    cwd, plan, proxy, seatbelt = scope.workspace, None, None, None
    around: Sequence[str] = ()
    if sandbox and scope.box:
        environ = cli_env if scripted else {**os.environ, **cli_env}
        proxy = open_box_proxy(folders, domains=sandbox.domains, environ=environ)
        plan, values = prepare_box(scope, reach, folders, sandbox, variables)
        around = around_cli(scope, scope.box, folders, env)
        shell = _use_box(folders, failures_as_output)
        env |= shell | values
        names += shell
    else:
        git = prepare_git(folders, ignored=git_ignores(scope) if sandbox else [])
        env |= prepare_shell(
            folders=folders,
            hidden=filter(credentials.is_hidden_from_bash, [*names, *credentials.KEYS]),
            variables={**git, **variables},
            failures_as_output=failures_as_output,
        )
        names += env
        if sandbox:
            # The CLI's sandbox lets commands read and write all of the working folder.
            cwd = scope.workspace if reach.writes_workspace else folders.scratch
            cwd.mkdir(exist_ok=True)
            seatbelt = seatbelt_settings(scope, reach, cwd, folders, env, sandbox)
    return Isolation(
        cwd=cwd,
        cli_path=write_launcher(folders, names, plan, around),
        env=env,
        settings=settings,
        sandbox=seatbelt,
        guidance=_guidance(scope, reach, cwd, sandbox) if sandbox else "",
        proxy=proxy,
    )


def _use_box(folders: Folders, failures_as_output: bool) -> dict[str, str]:
    client = [
        *in_python("client"),
        *map(str, (folders.box, folders.config, folders.own_results)),
        "yes" if failures_as_output else "",
    ]
    write_script(folders.scripts / "bash", f'exec {shlex.join(client)} "$@"')
    return use_shell(folders)


def _cli_environment(
    scope: FileScope, folders: Folders, cli_env: Mapping[str, str], *, scripted: bool
) -> dict[str, str]:
    env = {name: os.environ[name] for name in credentials.LOCALE if name in os.environ}
    if scripted:
        harmless = (*credentials.TUNING, *credentials.CA_BUNDLES)
        env |= {name: os.environ[name] for name in harmless if name in os.environ}
    else:
        env |= credentials.model_credentials({**os.environ, **cli_env})
        if credentials.signs_in_from_home(env):
            _link_the_users_home(folders.cli_home)
    # The CLI runs programs outside the sandbox, so none may come from where the agent writes.
    written = [str(scope.workspace), *(area.root for area in scope.writable)]
    path = [entry for entry in search_path(os.environ) if not is_under(entry.resolve(), written)]
    # Git would obey the config and hooks that the agent has written.
    folders.no_git.mkdir(exist_ok=True)
    write_script(folders.no_git / "git", "exit 128")
    return {
        **env,
        **SWITCHES,
        "PATH": f"{folders.no_git}{os.pathsep}{os.pathsep.join(map(str, path)) or os.defpath}",
        "HOME": str(folders.cli_home),
        "TMPDIR": str(folders.temp),
        "CLAUDE_CODE_TMPDIR": str(folders.temp),
        "CLAUDE_CONFIG_DIR": str(folders.config),
        MARK: folders.id,
        **cli_env,
    }


def _link_the_users_home(cli_home: Path) -> None:
    """Link the user's dotfiles for credential helpers, except those that the CLI would load."""
    for real in Path.home().glob("*"):
        link = cli_home / real.name
        if not real.name.startswith(_LOADED_FROM_HOME) and not os.path.lexists(link):
            link.symlink_to(real)


def _guidance(scope: FileScope, reach: Reach, cwd: Path, rules: BoxRules) -> str:
    lines = []
    if cwd != reach.workspace:
        lines.append(
            f"The workspace is {reach.workspace}. The working directory is only a scratch folder, "
            "so use absolute paths."
        )
    places = ", ".join([*map(str, reach.writable), "$HOME"])
    temporary = "/tmp" if scope.box else "$TMPDIR"
    lines.append(f"Bash can write only under {places} and {temporary}.")
    if scope.box:
        hosts = ", ".join(rules.domains) or "no other host"
        asking = " A person is asked about any other." if rules.ask_for_hosts else ""
        lines.append(f"It reaches the servers that you start, and {hosts}.{asking}")
        lines.append("To Bash, a file that is closed to you is empty, or as it was committed.")
        if rules.guards_checkout:
            lines.append("Git's config and hooks, and editor and shell settings, are read-only.")
    if reach.left_out:
        lines.append(f"Use the file tools, not Bash, for {', '.join(reach.left_out)}.")
    return "\n".join(lines)
