"""Allows, asks about and denies calls by rules in Claude Code's syntax."""

import os
from functools import cache

from pydantic import Field, ValidationInfo, field_validator

from hooks_registry.calls import PASS, Answer, Call, deny
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Closed, Link
from hooks_registry.matching.permission_lists import RuleList
from hooks_registry.matching.permission_rules import parse_rule, path_entry
from hooks_registry.paths.closing import find_covered
from hooks_registry.paths.entries import Entries
from hooks_registry.schema import Lines
from hooks_registry.shell import read_shell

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
        [], max_length=2000, description="Comes before allow.", examples=[["Bash(git push *)"]]
    )
    deny: Lines = Field(
        [],
        max_length=2000,
        description="Comes before both, and applies to any command in a line.",
        examples=[["Read(./.env)", "mcp__db__drop_table"]],
    )

    @field_validator("allow", "ask", "deny")
    @classmethod
    def _well_formed(cls, texts: list[str], info: ValidationInfo) -> list[str]:
        for rule in map(parse_rule, texts):
            unanchored = "*" in rule.tool and "*" in "".join(rule.tool.split("__", 2)[:2])
            if info.field_name == "allow" and (unanchored or rule.subject == "parameter"):
                raise ValueError(f"{rule.text} can only ask or deny. Name the tool to allow.")
        return texts

    def summary(self) -> str:
        lists = (("denies", self.deny), ("asks about", self.ask), ("allows", self.allow))
        said = "; ".join(f"{verb} {_some(rules)}" for verb, rules in lists if rules)
        return f"{said[0].upper()}{said[1:]}." if said else "Has no rules."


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
        return Answer("allow", "The allow rules cover this call.") if allowed.allows(call) else PASS

    home = os.path.expanduser("~")

    @cache
    def entries(tool: str) -> Entries:
        rules = (rule for rule, _ in denied.paths if rule.tool == tool)
        return Entries((path_entry(rule.specifier, forbidding=True) for rule in rules), workspace)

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
