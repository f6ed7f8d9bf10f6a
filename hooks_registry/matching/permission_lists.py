"""One list of permission rules, made ready to hold calls against."""

import contextlib
import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import re2

from hooks_registry.calls import Call
from hooks_registry.hosts import url_host
from hooks_registry.matching.coverage import covers_line
from hooks_registry.matching.permission_rules import (
    PermissionRule,
    domain_regex,
    parse_rule,
    path_entry,
    wildcard_regex,
)
from hooks_registry.paths.entries import Entries
from hooks_registry.paths.touches import touches
from hooks_registry.shell import NAME, UNKNOWN, Command, read_shell

_GIT_OPTIONS = re.compile(r"^git(?: (?:-[Cc] \S+|--(?:git-dir|work-tree) \S+|-\S+))+")
_SPANS_COMMANDS = re.compile(r"[|;&]")
_UNSURE = re.compile(f"[{UNKNOWN}{NAME}]")


def _compiled(regex: str) -> Any:
    """RE2, because a rule with many wildcards would make `re` crawl on a long command."""
    options = re2.Options()
    options.dot_nl = True
    return re2.compile(regex, options)


def _fits(pattern: Any, text: str) -> bool:
    return pattern.fullmatch(text.encode(errors="replace")) is not None


class _CommandRule:
    def __init__(self, rule: PermissionRule) -> None:
        self.text, self.written = rule.text, rule.specifier
        self.spans_commands = _SPANS_COMMANDS.search(self.written) is not None
        self.plain = self.written
        with contextlib.suppress(ValueError):
            # A command's words come without their quotes.
            if "\\*" not in self.written:
                self.plain = " ".join(shlex.split(self.written))
        self.start = re.split(r"""[*\\"'\s]""", self.written)[0]
        self._pattern = _compiled("|".join(map(wildcard_regex, {self.written, self.plain})))

    def matches(self, text: str) -> bool:
        return text.startswith(self.start) and _fits(self._pattern, text)

    def might_match(self, text: str) -> bool:
        known, *rest = _UNSURE.split(text, maxsplit=1)
        fixed, _, tail = self.plain.partition("*")
        return bool(rest) and (fixed.startswith(known) or (bool(tail) and known.startswith(fixed)))


class RuleList:
    def __init__(self, texts: Sequence[str], workspace: Path, *, forbidding: bool) -> None:
        self.workspace, self.forbidding = str(workspace), forbidding
        rules = list(map(parse_rule, texts))
        self._commands = [_CommandRule(rule) for rule in rules if rule.subject == "command"]
        self.paths = [
            (rule, Entries([entry], workspace, forbidding=forbidding))
            for rule in rules
            if rule.subject == "path"
            for entry in [path_entry(rule.specifier, forbidding=forbidding)]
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
            texts = {text for one in read_shell(call).commands for text in _spellings(one)}
            line = str(call.tool_input.get("command")).strip()
            for rule in self._commands:
                whole = rule.spans_commands and rule.matches(line)
                if whole or any(map(rule.matches, texts)):
                    return rule.text
        for touch in touches(call) if self.paths else ():
            for one, entries in self.paths:
                by_family = one.tool == "Read" or (one.tool == "Edit" and touch.writes)
                if (by_family or one.tool == call.tool_name) and any(
                    entries.find(path, call.home, call.disk.is_folder) for path in touch.paths
                ):
                    return one.text
        return None

    def doubted(self, call: Call) -> str | None:
        """A rule that a command may match once its unknown words are filled in."""
        commands = read_shell(call).commands if self._commands else ()
        unsure = (one for one in commands if not all(word.known for word in one.words))
        for text in (_text(one.program, one) for one in unsure):
            for rule in self._commands:
                if rule.might_match(text):
                    return rule.text
        return None

    def allows(self, call: Call) -> bool:
        if self._by_input(call):
            return True
        if call.tool_name == "Bash":
            return bool(self._commands) and self._allows_line(call)
        found = touches(call)[:1] if self.paths else []
        pattern = str(call.tool_input.get("pattern", "")) if call.tool_name == "Glob" else ""
        if pattern.strip().startswith(("/", "~", "{")) or ".." in pattern:
            return False  # It may lead out of the folder that is searched.
        return bool(found) and all(
            self._allows_path(call, call.tool_name, p) for p in found[0].paths
        )

    def _allows_path(self, call: Call, tool: str, path: str) -> bool:
        return any(
            rule.covers_tool(tool) and entries.find(path, call.home, call.disk.is_folder)
            for rule, entries in self.paths
        )

    def _allows_line(self, call: Call) -> bool:
        line = str(call.tool_input.get("command")).strip()
        if any(rule.written == line and "*" not in line for rule in self._commands):
            return True

        def listed(text: str) -> bool:
            return any(rule.matches(text) for rule in self._commands)

        def allows(command: Command) -> bool:
            if command.program == "find" and any(w.text == "-delete" for w in command.arguments):
                return False
            as_written = not command.wrappers and not command.assignments and listed(command.source)
            return listed(_text(command.words[0].text, command)) or as_written

        def allows_setting(command: Command) -> bool:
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
            pattern = _compiled(wildcard_regex(rule.specifier.lower().replace(":*", "*")))
            return _fits(pattern, name) or _fits(pattern, name.rpartition(":")[2])
        if rule.subject == "parameter":
            key, _, wanted = (part.strip() for part in rule.specifier.partition(":"))
            value = given.get(key)
            text = value if isinstance(value, str) else json.dumps(value)
            return key in given and _fits(_compiled(wildcard_regex(wanted)), text)
        return True


def _text(program: str, command: Command) -> str:
    return " ".join([program, *(word.text for word in command.arguments)])


def _spellings(command: Command) -> list[str]:
    if not command.words:
        return [command.source]
    plain = _text(command.program, command)
    return [
        plain,
        _text(command.words[0].text, command),
        command.source,
        _GIT_OPTIONS.sub("git", plain),
    ]
