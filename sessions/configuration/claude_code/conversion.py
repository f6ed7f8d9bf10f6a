"""A project's files, put together as one spec with its hooks."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from hooks_registry.errors import HookboardError, Invalid
from hooks_registry.facts.tools import TOOLS
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.secrecy.masking import Masker
from sessions.configuration.claude_code.agents import carry_agent
from sessions.configuration.claude_code.draft import ImportDraft, first_problem
from sessions.configuration.claude_code.formats import Servers, Settings, as_text, read
from sessions.configuration.claude_code.hook_settings import carry_hooks
from sessions.configuration.claude_code.permission_settings import carry_permissions
from sessions.configuration.claude_code.plugin_parts import carry_plugin_parts, carry_plugin_servers
from sessions.configuration.claude_code.project import MAX_AGENTS, SERVERS, SETTINGS, Project
from sessions.configuration.claude_code.project_paths import paths_in_the_copy
from sessions.configuration.claude_code.secret_detection import is_credential, mask_marked
from sessions.configuration.claude_code.servers import carry_servers
from sessions.configuration.files.file import ConfigFile
from sessions.configuration.files.parsing import MAX_BYTES
from sessions.configuration.files.preview import Incoming
from sessions.configuration.files.tidy import tidy
from sessions.specs.definition import SpecDefinition

_FOR_THE_CLI = re.compile(r"(ANTHROPIC|CLAUDE|OTEL|DISABLE|MCP|BASH)_|MAX_\w+_TOKENS$")


def convert(
    project: Project, *, name: str, workspace: Path | None, allowed_plugins: Collection[Path] = ()
) -> Incoming:
    """Converts the project. The spec's runs work on a copy of `workspace`, if one is given.

    `allowed_plugins` are the folders of those plugins that lie under an allowed root.
    """
    if (
        len(project.agents) > MAX_AGENTS
        or sum(len(d.content) for d in project.documents) > MAX_BYTES
    ):
        raise HookboardError(
            f"A project can have {MAX_AGENTS} subagents and {MAX_BYTES // 1024} KiB in all."
        )
    draft = ImportDraft(SpecDefinition.parse({"name": name}).name, project.folder)
    try:
        _carry(draft, project, workspace, allowed_plugins)
    except Invalid:
        raise
    except HookboardError as error:
        raise HookboardError(mask_marked(Masker(draft.credentials).text(str(error)))) from None
    masker = Masker(draft.credentials)
    spec = SpecDefinition.parse({"name": draft.name, "hooks": draft.uses, **draft.spec})
    definitions: list[HookDefinition | SpecDefinition] = [*draft.hooks, spec]
    for definition in definitions:
        for key, value in tidy(definition).items():
            if masker.value(value) != value:
                raise HookboardError(
                    f"A credential from the project is repeated in what would be the {key} of "
                    f"{definition.name}, which is stored in clear. Remove it from there."
                )
    return Incoming(
        ConfigFile(hooks=draft.hooks, specs=[spec]),
        warnings=[*map(mask_marked, masker.value(draft.warnings))],
        left_out=[*map(mask_marked, masker.value(draft.left_out))],
    )


def _carry(
    draft: ImportDraft, project: Project, workspace: Path | None, allowed_plugins: Collection[Path]
) -> None:
    files = {each.name: read(Settings, each) for each in project.named(*SETTINGS)}
    draft.spec |= {"description": "Imported from Claude Code.", "claude_md": True}
    if workspace:
        draft.spec["workspace"] = {"source": "copy", "path": str(workspace)}
    elif not project.documents:
        draft.warnings.append(
            f"The spec {draft.name} starts in an empty workspace. Point it at your project, or "
            "add its hooks to a spec that you have."
        )
    else:
        why = f", as {project.folder} is not under an allowed root" if project.folder else ""
        draft.warnings.append(
            f"The spec {draft.name} starts in an empty workspace{why}. Point it at the project "
            "before you launch, since a hook whose script is missing denies."
        )
    _carry_variables(draft, files)
    for document in project.named(SERVERS):
        carry_servers(draft, read(Servers, document), files.values())
    for plugin in project.plugins:
        carry_plugin_servers(draft, plugin, files.values())
    servers = draft.spec.get("mcp_servers", {})
    draft.spec["tools"] = [*TOOLS, *(f"mcp__{server}__*" for server in servers)]
    for document in project.agents:
        carry_agent(draft, document)
    _carry_sandbox(draft, files)
    for plugin in project.plugins:
        carry_plugin_parts(draft, plugin, under_a_root=plugin.folder in allowed_plugins)
    asks = carry_hooks(draft, files, project.plugins)
    carry_permissions(draft, files, asks=asks)
    for name, settings in files.items():
        _carry_the_rest(draft, name, settings, [plugin.name for plugin in project.plugins])
    for extra in project.extras:
        skills = extra.endswith("skills")
        draft.leave_out(
            extra,
            "List those you trust under the spec's skills."
            if skills
            else "Hookboard does not load these.",
        )


def _carry_variables(draft: ImportDraft, files: Mapping[str, Settings]) -> None:
    merged = {key: (name, value) for name, each in files.items() for key, value in each.env.items()}
    draft.spec |= {"env": {}, "secrets": []}
    for key, (name, typed) in merged.items():
        where, value = f"{name}, env.{key}", as_text(typed)
        if _FOR_THE_CLI.match(key):
            if is_credential(key, value):
                draft.credentials[key] = value
            draft.leave_out(where, "Hookboard sets up the agent's CLI and its key itself.")
        elif why := draft.problem_with(env={key: ""}):
            draft.leave_out(where, why)
        elif is_credential(key, value):
            draft.spec["secrets"].append(draft.secret_for(value, key, where))
        else:
            draft.spec["env"][key] = value


def _carry_sandbox(draft: ImportDraft, files: Mapping[str, Settings]) -> None:
    denied, read_only, domains = [], [], []
    has_exceptions = any(each.sandbox.network.denied_domains for each in files.values())
    for name, settings in files.items():
        sandbox = settings.sandbox
        denied += [*settings.ignore_patterns, *sandbox.filesystem.deny_read]
        denied += [hidden.path for hidden in sandbox.credentials.files]
        read_only += sandbox.filesystem.deny_write
        for domain in sandbox.network.allowed_domains:
            why = draft.problem_with(sandbox={"domains": [domain]})
            if why := "deniedDomains has no equivalent." if has_exceptions else why:
                draft.leave_out(f"{name}, allowed domain {domain}", f"{why} Bash cannot reach it.")
            else:
                domains.append(domain)
        others = [] if sandbox.enabled else ["enabled"]
        others += sandbox.other_keys()
        for part in ("network", "filesystem", "credentials"):
            others += [f"{part}.{key}" for key in getattr(sandbox, part).other_keys()]
        for key in others:
            draft.leave_out(f"{name}, sandbox.{key}", "Bash runs in Hookboard's own sandbox.")
    draft.spec["files"] = {"denied": _closed(draft, denied, "sandbox.filesystem.denyRead")}
    draft.spec["sandbox"] = {"domains": domains}
    if read_only:
        paths = _closed(draft, read_only, "sandbox.filesystem.denyWrite")
        config = {"common_secrets": False, "read_only": paths}
        try:
            draft.add_hook("read-only", "protected_paths", config, "sandbox.filesystem.denyWrite")
        except Invalid as error:
            raise draft.refusal("sandbox.filesystem.denyWrite", first_problem(error)) from None


def _closed(draft: ImportDraft, listed: list[str], where: str) -> list[str]:
    paths = [re.sub("^//", "/", path) for path in listed]
    return [*paths, *(own for path in paths for own in paths_in_the_copy(draft, path, where))]


def _carry_the_rest(draft: ImportDraft, name: str, settings: Settings, given: list[str]) -> None:
    if settings.agent:
        raise draft.refusal(f"{name}, agent", "The main agent cannot take on a subagent's limits.")
    for key, field, value in (
        ("model", "model", settings.model),
        ("effortLevel", "effort", settings.effort_level),
    ):
        if why := value and draft.problem_with(**{field: value}):
            draft.leave_out(f"{name}, {key}", why)
        elif value:
            draft.spec[field] = value
    for plugin in (plugin for plugin, enabled in settings.enabled_plugins.items() if enabled):
        if plugin.partition("@")[0] not in given:
            draft.leave_out(f"{name}, plugin {plugin}", "Its folder was not given.")
            draft.warnings.append(
                f"If the plugin {plugin} has hooks that guard calls, import again with its folder, "
                "after --plugin or under Plugins."
            )
    for key in settings.other_keys():
        draft.leave_out(f"{name}, {key}", "Hookboard has no such setting.")
