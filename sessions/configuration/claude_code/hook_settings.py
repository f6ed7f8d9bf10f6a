"""The hooks of a project's settings, and of its plugins."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from hooks_registry.code.configs import HookEvent
from hooks_registry.errors import HookboardError, Invalid
from hooks_registry.facts.tools import TOOLS
from sessions.configuration.claude_code.draft import ImportDraft, first_problem
from sessions.configuration.claude_code.formats import Handler, PluginHooks, Settings, read
from sessions.configuration.claude_code.permission_settings import carry_rule
from sessions.configuration.claude_code.plugin import Plugin
from sessions.configuration.claude_code.secret_detection import holds_a_marked_credential

_DEFAULT_TIMEOUT = 600
"""Claude Code's default timeout for a hook, in seconds."""
_FOLDER = re.compile(r"\$\{(CLAUDE_(?:PROJECT_DIR|PLUGIN_ROOT|PLUGIN_DATA))\}")


class _NeverRuns(HookboardError):
    """A hook that does nothing in Claude Code, so that nothing need stand in for it."""


def carry_hooks(
    draft: ImportDraft, files: Mapping[str, Settings], plugins: Sequence[Plugin]
) -> bool:
    """Imports the hooks. False if one that answered permission prompts could not be imported."""
    switches = [each.disable_all_hooks for each in files.values()]
    disabled = next((switch for switch in reversed(switches) if switch is not None), False)
    asks = True
    for where, event, matcher, handler, plugin in _handlers(files, plugins):
        if disabled:
            draft.leave_out(where, "disableAllHooks turns it off.")
            continue
        try:
            _carry(draft, where, event, matcher, handler, plugin)
        except HookboardError as error:
            why = first_problem(error) if isinstance(error, Invalid) else str(error)
            draft.leave_out(where, why)
            if not handler.in_background and not isinstance(error, _NeverRuns):
                asks &= _make_up_for(draft, where, event, matcher, handler, why)
    if any(hook.kind in ("command", "webhook") for hook in draft.hooks):
        draft.warnings.append(
            "Claude Code lets a call pass when a hook exits 1, crashes or times out. Hookboard "
            "denies it. Set a hook's on_error to warn to let such calls pass."
        )
    return asks


def _handlers(
    files: Mapping[str, Settings], plugins: Sequence[Plugin]
) -> Iterator[tuple[str, str, str, Handler, Plugin | None]]:
    sources: list[tuple[str, Settings | PluginHooks, Plugin | None]] = [
        *((name, settings, None) for name, settings in files.items()),
        *((file.name, read(PluginHooks, file), each) for each in plugins for file in each.hooks),
    ]
    seen = set()
    for name, settings, plugin in sources:
        owner = plugin.folder if plugin else None
        for event, groups in settings.hooks.items():
            for at, group in enumerate(groups):
                for index, handler in enumerate(group.hooks):
                    # Claude Code runs a hook once, though both files may list it.
                    if (
                        key := (owner, event, group.matcher, handler.model_dump_json())
                    ) not in seen:
                        seen.add(key)
                        where = f"{name}, hooks.{event}.{at}.hooks.{index}"
                        yield where, event, group.matcher or "", handler, plugin


def _carry(
    draft: ImportDraft,
    where: str,
    event: str,
    matcher: str,
    handler: Handler,
    plugin: Plugin | None,
) -> None:
    if event not in get_args(HookEvent):
        raise HookboardError(f"Hookboard runs no hooks on {event}.")
    if handler.type not in ("command", "http"):
        raise HookboardError(f"Hookboard has no hooks of type {handler.type}.")
    if handler.only_if and "ToolUse" not in event:
        raise _NeverRuns(f"Claude Code never runs a hook with `if` on {event}.")
    if plugin and "${user_config." in handler.model_dump_json():
        raise HookboardError("It needs the plugin's user_config, which Hookboard does not ask for.")
    if handler.shell != "bash":
        raise HookboardError(f"Hookboard runs no {handler.shell} commands.")
    if holds_a_marked_credential(" ".join([handler.command, *(handler.args or []), handler.url])):
        raise HookboardError("Its command or URL holds a credential, which must become a secret.")
    suffix = re.sub(r"(?<=.)(?=[A-Z])", "-", event).lower()
    if plugin and plugin.name != draft.name:
        suffix = f"{plugin.name[:24]}-{suffix}"
    number = 1 + sum(bool(re.search(rf"-{re.escape(suffix)}(-\d+)?$", h.name)) for h in draft.hooks)
    suffix += f"-{number}" if number > 1 else ""
    config = {"event": event, "matcher": matcher, "timeout": handler.timeout or _DEFAULT_TIMEOUT}
    config |= {"only_if": handler.only_if} if handler.only_if else {}
    if handler.type == "command":
        kind, config = "command", config | _command(draft, handler)
        config |= {"plugin": str(plugin.folder)} if plugin else {}
    else:
        kind, config = "webhook", config | _webhook(draft, handler, where)
    hook = draft.add_hook(suffix, kind, config, where, observe=handler.in_background)
    if handler.in_background:
        draft.leave_out(f"{where}, async", f"{hook.name} only observes, but it is waited for.")
    if handler.async_rewake:
        draft.warnings.append(f"{hook.name} only observes, so the agent does not hear from it.")
    for key in handler.other_keys():
        draft.leave_out(f"{where}, {key}", "Hookboard's hooks have no such setting.")


def _command(draft: ImportDraft, handler: Handler) -> dict[str, Any]:
    command = handler.command
    if handler.args is not None:
        quoted = shlex.join([command, *handler.args])
        command = _FOLDER.sub(r"""'"$\1"'""", quoted)
    # Claude Code gives hooks the project's variables, and a guard may depend on them.
    if command.strip() and (variables := draft.spec["env"]):
        pairs = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
        # The spec's variables fill these in for Bash too.
        pairs = re.sub(r"\$((HOME|PATH)\b|\{(HOME|PATH)\})", r"""'"\g<0>"'""", pairs)
        command = f"export {pairs}\n{command}"
    return {"command": command, "secrets": draft.spec["secrets"]}


def _webhook(draft: ImportDraft, handler: Handler, where: str) -> dict[str, Any]:
    def braced(found: re.Match[str]) -> str:
        # Claude Code fills in only the variables that the hook lists.
        name = found[1] or found[2]
        if name not in handler.allowed_env_vars:
            return ""
        # A webhook fills in only secrets.
        folders = {"CLAUDE_PROJECT_DIR": draft.folder, "PWD": draft.folder, "HOME": Path.home()}
        return str((folders | draft.spec["env"]).get(name, f"${{{name}}}") or "")

    headers = {
        key: draft.with_references(
            key, re.sub(r"\$\{(\w+)\}|\$(\w+)", braced, value), "hook", f"{where}, headers.{key}"
        )
        for key, value in handler.headers.items()
    }
    return {"url": handler.url, "headers": headers}


def _make_up_for(
    draft: ImportDraft, where: str, event: str, matcher: str, handler: Handler, why: str
) -> bool:
    """Replaces a hook that cannot be imported by a stricter one. True if people may be asked."""
    if event == "UserPromptSubmit":
        raise draft.refusal(where, why)
    if event in ("Stop", "SubagentStop", "PostToolUse"):
        draft.warnings.append(f"{where} is left out, so its check of the agent's work is not made.")
    if event not in ("PreToolUse", "PermissionRequest"):
        return True
    if not (tools := _matched(draft, matcher)):
        return True
    if event == "PermissionRequest":
        draft.warnings.append(
            f"{where} could have refused what a person would be asked about, so all such calls "
            "are denied. To be asked instead, set the spec's mode to guided and otherwise to ask."
        )
        return False
    rules = carry_rule(draft, "deny", handler.only_if, where) if handler.only_if else tools
    if rules:
        number = 1 + sum(hook.kind == "permissions" for hook in draft.hooks)
        hook = draft.add_hook(f"stand-in-{number}", "permissions", {"deny": rules}, where)
        draft.warnings.append(
            f"{where} guards calls and cannot be carried over, so {hook.name} denies all that it "
            f"would have judged: {', '.join(rules)}. Replace it, or move those rules to ask."
        )
    return True


def _matched(draft: ImportDraft, matcher: str) -> list[str]:
    """The tools that a matcher may select. In doubt, all of them."""
    own = [*TOOLS, "Agent"]
    servers = [tool for tool in draft.spec["tools"] if tool.startswith("mcp__")]
    if re.fullmatch(r"[\w|, -]+", matcher):
        names = ["Agent" if name == "Task" else name for name in re.split(r"[|, ]+", matcher)]
        return [name for name in names if name in own or name.startswith("mcp__")]
    try:
        pattern = re.compile(matcher)
    except re.error:
        return own + servers
    # A server's tools are not known until it runs, so any of them might match.
    return [tool for tool in own if pattern.search(tool)] + servers
