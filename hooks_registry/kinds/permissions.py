"""Allows, asks about and denies calls by rules in Claude Code's syntax."""

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from hooks_registry.analysis.paths.closing import find_covered
from hooks_registry.analysis.paths.path_lists import PathList
from hooks_registry.analysis.shell import read_shell
from hooks_registry.calls import PASS, Answer, Call, deny
from hooks_registry.errors import Location
from hooks_registry.facts.tools import TOOLS
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Closed, Link
from hooks_registry.matching.permission_lists import RuleList
from hooks_registry.matching.permission_rules import PermissionRule, parse_rule, path_entries
from hooks_registry.registry.schema import Lines
from hooks_registry.registry.typed_entries import pasted_rules

_NAMED_IN_A_SUMMARY = 3
_MAY_APPLY = (
    "A word here is only known when it runs, so the rule {} may apply. Write it out plainly."
)


class Permissions(Config):
    allow: Lines = Field(
        [],
        max_length=2000,
        description="One rule a line. They matter where the spec asks about or denies the rest.",
        examples=[["Bash(npm run test:*)", "Edit(/src/**)", "WebFetch(domain:docs.example.com)"]],
    )
    ask: Lines = Field(
        [],
        max_length=2000,
        description="Calls to ask a person about. These rules win over allow.",
        examples=[["Bash(git push *)"]],
    )
    deny: Lines = Field(
        [],
        max_length=2000,
        description="Calls to deny. These rules win over all others, for any command in a line.",
        examples=[["Read(./.env)", "mcp__db__drop_table"]],
    )
    allow_reading: bool = Field(
        False,
        title="Allow commands that only read",
        description="As in Claude Code, the likes of ls, grep and git status need no rule inside "
        "the workspace. Ask and deny rules still win.",
    )

    @field_validator("allow", "ask", "deny", mode="before")
    @classmethod
    def _one_a_line(cls, typed: Any, info: ValidationInfo) -> Any:
        entries = [typed] if isinstance(typed, str) else typed
        if not isinstance(entries, list) or not all(isinstance(one, str) for one in entries):
            return typed
        lines = (line for entry in entries for line in re.split(r"[\r\n]+", entry))
        return [rule for line in lines for rule in _rules_in(line, str(info.field_name))]

    @field_validator("allow", "ask", "deny")
    @classmethod
    def _well_formed(cls, texts: list[str], info: ValidationInfo) -> list[str]:
        for text in texts:
            _usable_rule(text, str(info.field_name))
        return texts

    def flaws(self) -> Iterator[tuple[Location, str]]:
        for key in ("allow", "ask", "deny"):
            rules = map(parse_rule, getattr(self, key))
            yield from (((key,), flaw) for rule in rules if (flaw := rule.flaw))

    def summary(self) -> str:
        allow = ["commands that only read", *self.allow] if self.allow_reading else self.allow
        lists = (("denies", self.deny), ("asks about", self.ask), ("allows", allow))
        said = "; ".join(f"{verb} {_some(rules)}" for verb, rules in lists if rules)
        return f"{said[0].upper()}{said[1:]}." if said else "Has no rules."


def _usable_rule(text: str, verdict: str) -> PermissionRule:
    rule = parse_rule(text)
    unanchored = "*" in rule.tool and "*" in "".join(rule.tool.split("__", 2)[:2])
    if verdict == "allow" and (unanchored or rule.subject == "parameter"):
        raise ValueError(f"{rule.text} can only ask or deny. Name the tool to allow.")
    return rule


def _rules_in(line: str, verdict: str) -> list[str]:
    """A line that is not plainly a list of rules stays whole, to be judged as one."""
    texts = pasted_rules(line, verdict)
    try:
        rules = [_usable_rule(text, verdict) for text in texts]
    except ValueError:
        return [line]
    # `Bash rm *` is not three rules.
    words = (rule.tool for rule in rules if "(" not in rule.text and rules[1:])
    return texts if all(w in (*TOOLS, "Agent") or w.startswith("mcp__") for w in words) else [line]


def _some(rules: list[str]) -> str:
    more = len(rules) - _NAMED_IN_A_SUMMARY
    return ", ".join(rules[:_NAMED_IN_A_SUMMARY]) + (f" and {more} more" if more > 0 else "")


def build(config: Permissions, surroundings: Surroundings) -> Link:
    workspace = surroundings.workspace
    allowed = RuleList(config.allow, workspace, forbidding=False)
    asked = RuleList(config.ask, workspace, forbidding=True)
    denied = RuleList(config.deny, workspace, forbidding=True)
    reads_shell = denied.reads_shell or asked.reads_shell

    def judge(call: Call) -> Answer:
        if rule := denied.applying(call):
            return deny(
                f"The rule {rule} denies this. Leave that part out, and do not reach it another "
                "way. If the task needs it, say so."
            )
        if reads_shell and (unreadable := read_shell(call).unreadable):
            why = f"This command line cannot be read: {unreadable[0]}."
            return Answer("ask", f"{why} Write the commands out plainly.", unsure=True)
        if rule := denied.doubted(call):
            return Answer("ask", _MAY_APPLY.format(rule), unsure=True)
        if rule := asked.applying(call):
            return Answer("ask", f"The rule {rule} asks a person about this call.")
        if rule := asked.doubted(call):
            return Answer("ask", _MAY_APPLY.format(rule))
        if allowed.allows(call, reading=config.allow_reading):
            return Answer("allow", "The allow rules cover this call.")
        return PASS

    home = os.path.expanduser("~")

    @cache
    def entries(tool: str) -> PathList:
        rules = (rule for rule, _ in denied.paths if rule.tool == tool)
        paths = (path for rule in rules for path in path_entries(rule.specifier, forbidding=True))
        return PathList(paths, workspace)

    def found(tool: str) -> tuple[str, ...]:
        closed = entries(tool)
        return find_covered(str(workspace), [closed], lambda p: closed.find(p, home, os.path.isdir))

    return Link(
        judge=judge,
        closes=lambda: Closed(found("Read"), found("Edit")),
        is_off_limits=lambda path: bool(entries("Read").find(path, home, os.path.isdir)),
        explains_refusals=True,
    )


KIND = Kind(
    name="permissions",
    title="Permissions",
    description="Allows, asks about and denies calls by rules in Claude Code's syntax.",
    config=Permissions,
    build=build,
)
