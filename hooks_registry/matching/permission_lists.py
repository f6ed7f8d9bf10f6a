"""Matches calls against one list of permission rules."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hooks_registry.analysis.hosts import url_host
from hooks_registry.analysis.paths.path_lists import PathList
from hooks_registry.analysis.paths.touches import touches
from hooks_registry.analysis.shell import ShellCommand, read_shell
from hooks_registry.calls import Call
from hooks_registry.facts.tools import PUSH_BRANCH
from hooks_registry.matching.command_rules import CommandRule, as_text, spellings, sure_spellings
from hooks_registry.matching.coverage import covers_line
from hooks_registry.matching.permission_rules import (
    PermissionRule,
    domain_regex,
    parse_rule,
    path_entries,
    wildcard,
)


class RuleList:
    """An allow, ask or deny list. With `forbidding`, rules match as widely as they may be meant."""

    def __init__(self, texts: Sequence[str], workspace: Path, *, forbidding: bool) -> None:
        self.workspace, self.forbidding = str(workspace), forbidding
        rules = list(map(parse_rule, texts))
        untidied = [
            rule for rule in rules if forbidding and rule.as_typed not in ("", rule.specifier)
        ]
        rules += [replace(rule, specifier=rule.as_typed) for rule in untidied]
        self._commands = [CommandRule(rule) for rule in rules if rule.subject == "command"]
        self.paths = [
            (rule, PathList(entries, workspace, forbidding=forbidding))
            for rule in rules
            if rule.subject == "path"
            for entries in [path_entries(rule.specifier, forbidding=forbidding)]
        ]
        self._others = [rule for rule in rules if rule.subject not in ("command", "path")]
        self._for_tool: dict[str, list[PermissionRule]] = {}

    @property
    def reads_shell(self) -> bool:
        return bool(self._commands or self.paths)

    def applying(self, call: Call) -> str | None:
        """A deny or ask rule that any part of the call matches."""
        if found := self._by_input(call):
            return found
        if self._commands and call.tool_name == "Bash":
            spelt = {one: spellings(one, self.workspace) for one in read_shell(call).with_guesses}
            line = str(call.tool_input.get("command")).strip()
            for rule in self._commands:
                if rule.is_found(line, spelt):
                    return rule.text
        for touch in touches(call) if self.paths else ():
            for one, entries in self.paths:
                by_family = one.tool == "Read" or (one.tool == "Edit" and touch.writes)
                if (by_family or one.tool == call.tool_name) and any(
                    entries.find(path, call.home_for(path), call.disk.is_folder)
                    for path in touch.paths
                ):
                    return one.text
        return None

    def doubted(self, call: Call) -> str | None:
        """A rule that a command may match once its unknown words are filled in."""
        commands = read_shell(call).commands if self._commands else ()
        unsure = (one for one in commands if not all(word.known for word in one.words))
        for text in (text for one in unsure for text in sure_spellings(one)):
            for rule in self._commands:
                if rule.might_match(text):
                    return rule.text
        return None

    def allows(self, call: Call, *, reading: bool = False) -> bool:
        """With `reading`, a command that only reads the workspace needs no rule."""
        if self._by_input(call):
            return True
        if call.tool_name == "Bash":
            return (reading or bool(self._commands)) and self._allows_line(call, reading)
        found = touches(call)[:1] if self.paths else []
        pattern = str(call.tool_input.get("pattern", "")) if call.tool_name == "Glob" else ""
        if pattern.strip().startswith(("/", "~", "{")) or ".." in pattern:
            return False  # It may lead out of the folder that is searched.
        return bool(found) and all(
            self._allows_path(call, call.tool_name, p) for p in found[0].paths
        )

    def _allows_path(self, call: Call, tool: str, path: str) -> bool:
        return any(
            rule.covers_tool(tool) and entries.find(path, call.home_for(path), call.disk.is_folder)
            for rule, entries in self.paths
        )

    def _allows_line(self, call: Call, reading: bool) -> bool:
        line = str(call.tool_input.get("command")).strip()
        if any(rule.written == line and "*" not in line for rule in self._commands):
            return True

        def listed(text: str) -> bool:
            return any(rule.matches(text) for rule in self._commands)

        def allows(command: ShellCommand) -> bool:
            if command.program == "find" and any(w.text == "-delete" for w in command.arguments):
                return False
            as_written = not command.wrappers and not command.assignments and listed(command.source)
            return listed(as_text(command.words[0].text, command.arguments)) or as_written

        def allows_setting(command: ShellCommand) -> bool:
            settings = [f"{name}={word.text}" for name, word in command.assignments.items()]
            return listed(" ".join([*settings, *(word.text for word in command.words)]))

        def allows_writing(path: str) -> bool:
            return all(self._allows_path(call, "Edit", real) for real in call.real_paths(path))

        return covers_line(
            call,
            self.workspace,
            allows,
            allows_setting=allows_setting,
            allows_writing=allows_writing,
            allows_reading=reading,
        )

    def _by_input(self, call: Call) -> str | None:
        tool = call.tool_name
        if tool not in self._for_tool:
            self._for_tool[tool] = [rule for rule in self._others if rule.covers_tool(tool)]
        return next((rule.text for rule in self._for_tool[tool] if self._holds(rule, call)), None)

    def _holds(self, rule: PermissionRule, call: Call) -> bool:
        given = call.tool_input
        if rule.subject == "domain":
            host = url_host(given.get("url"))
            if host is None:
                return self.forbidding
            return re.fullmatch(domain_regex(rule.specifier), host) is not None
        if rule.subject == "name":
            field = "skill" if call.tool_name == "Skill" else "subagent_type"
            name = str(given.get(field) or "general-purpose").lower()
            fits = wildcard(rule.specifier.lower().replace(":*", "*"))
            return fits(name) or fits(name.rpartition(":")[2])
        if rule.subject == "parameter":
            key, _, wanted = (part.strip() for part in rule.specifier.partition(":"))
            value = given.get(key)
            if call.tool_name == PUSH_BRANCH and isinstance(value, list):
                return (any if self.forbidding else all)(map(wildcard(wanted), map(str, value)))
            text = value if isinstance(value, str) else json.dumps(value)
            return key in given and wildcard(wanted)(text)
        return True
