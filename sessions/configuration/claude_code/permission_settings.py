"""Permission rules and the default mode."""

import re
from collections.abc import Mapping

from hooks_registry.errors import Invalid
from hooks_registry.facts.tools import TOOLS
from hooks_registry.matching.permission_rules import parse_rule
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.registry.typed_entries import plain_text, unquoted
from sessions.configuration.claude_code.draft import ImportDraft, first_problem
from sessions.configuration.claude_code.formats import Settings
from sessions.configuration.claude_code.project_paths import rules_for_the_copy

READING = ["Read", "Glob", "Grep", "TodoWrite"]
EDITING = ["Edit", "Write", "NotebookEdit"]
_MODES = ("default", "manual", "acceptEdits", "plan", "dontAsk")
# Claude Code asks before these are edited, whatever is allowed. .git and .claude never are, here.
_ALWAYS_ASKED = [
    *(f"Edit(**/{folder}/**)" for folder in (".vscode", ".idea", ".husky")),
    *(f"Edit({name})" for name in (".mcp.json", ".claude.json", ".gitconfig", ".gitmodules")),
    *(f"Edit({name})" for name in (".bashrc", ".bash_profile", ".zshrc", ".zprofile", ".profile")),
    "Edit(.ripgreprc)",
]
_CALLABLE = {name.lower(): name for name in (*TOOLS, "Agent", "AskUserQuestion", "Skill")}
_CALLABLE |= {"task": "Agent", "multiedit": "Edit"}


def carry_permissions(draft: ImportDraft, files: Mapping[str, Settings], *, asks: bool) -> None:
    """Imports the permission rules. If `asks` is false, what would ask a person is denied."""
    rules: dict[str, list[str]] = {"allow": [], "ask": [], "deny": []}
    mode = "default"
    for name, settings in files.items():
        permissions = settings.permissions
        for verdict, carried in rules.items():
            for rule in getattr(permissions, verdict):
                carried.extend(carry_rule(draft, verdict, rule, f"{name}, {verdict} rule {rule}"))
        mode = permissions.default_mode or mode
        asks = asks and not permissions.deny_instead_of_prompting
        for key in permissions.other_keys():
            draft.leave_out(
                f"{name}, permissions.{key}",
                "The agent keeps to its workspace. The spec's files setting can add folders."
                if key == "additionalDirectories"
                else "Hookboard has no such setting.",
            )
    if mode not in _MODES:
        draft.leave_out(f"defaultMode {mode}", "Calls that no rule allows are asked about instead.")
    rules["allow"] += [*READING, *(["Agent"] if draft.spec.get("subagents") else [])]
    rules["allow"] += ["Skill"] if draft.spec.get("skills") else []
    if mode == "acceptEdits":
        rules["allow"] += EDITING
    may_allow = any(hook.config.get("event") == "PreToolUse" for hook in draft.hooks)
    if may_allow or any(rule.startswith((*EDITING, "MultiEdit", "*")) for rule in rules["allow"]):
        rules["ask"] += _ALWAYS_ASKED
    asks = asks and mode != "dontAsk"
    if not asks:
        rules["deny"] += rules.pop("ask")
    draft.spec["mode"] = "plan" if mode == "plan" else "guided" if asks else "autonomous"
    draft.spec["otherwise"] = "ask" if asks else "deny"
    lists = {verdict: list(dict.fromkeys(listed)) for verdict, listed in rules.items()}
    config = {**lists, "allow_reading": True}
    draft.add_hook("permissions", "permissions", config, "its rules, and what it never asks about")


def carry_rule(draft: ImportDraft, verdict: str, rule: str, where: str) -> list[str]:
    """The rule itself or, if it cannot be read, whatever is sure to be no looser."""
    problem = _problem(verdict, rule)
    if verdict == "allow":
        if problem := problem or _ignored_there(rule):
            draft.leave_out(where, f"{problem} It allows nothing here.")
        return [] if problem else [rule]
    if not problem:
        rules = _read(verdict, rule)
        return [*rules, *(own for one in rules for own in rules_for_the_copy(draft, one, where))]
    named = re.match(r"\s*([A-Za-z][\w-]*)\s*(\(|$)", rule)
    if named is None:
        raise draft.refusal(where, problem)
    tool = named[1] if named[1].startswith("mcp__") else _CALLABLE.get(named[1].lower())
    if tool is None:
        draft.leave_out(where, f"The agent has no tool {named[1]} here, so it cannot call it.")
        return []
    # A rule about files speaks for every tool that reaches them, commands included.
    wider = {"Read": ["Read", "Glob", "Grep", "Bash"], "Edit": [*EDITING, "Bash"]}.get(tool, [tool])
    if any(_problem(verdict, each) for each in wider):
        raise draft.refusal(where, problem)
    draft.warnings.append(
        f"{where} cannot be carried over. {problem} "
        f"The {verdict} rule covers all of {', '.join(wider)} instead."
    )
    return wider


def _ignored_there(text: str) -> str | None:
    """Why an allow that Hookboard can read does nothing in Claude Code."""
    if _read("allow", text) != [text.strip()] or plain_text(text) != text:
        return "Claude Code does not read it as a rule."
    rule = parse_rule(text)
    if rule.tool in TOOLS and not text.strip().startswith(rule.tool):
        return f"Claude Code knows the tool only as {rule.tool}."
    if rule.subject == "path" and rule.tool not in ("Read", "Edit"):
        return "Claude Code matches a path only in a Read or an Edit rule."
    if rule.subject == "path" and unquoted(rule.specifier) != rule.specifier:
        return "Claude Code takes its quotes for part of the path."
    return None


def _read(verdict: str, rule: str) -> list[str]:
    hook = HookDefinition.parse(
        {"name": "rule", "kind": "permissions", "config": {verdict: [rule]}}
    )
    return list(hook.config[verdict])


def _problem(verdict: str, rule: str) -> str | None:
    try:
        _read(verdict, rule)
    except Invalid as error:
        return first_problem(error)
    return None
