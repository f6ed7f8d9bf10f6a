"""Matches a `Bash(…)` rule. A deny or ask rule is tried on several spellings of each command."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hooks_registry.analysis.shell import ShellCommand, Word
from hooks_registry.analysis.shell.arguments import from_the_action
from hooks_registry.analysis.shell.reading import UNSURE
from hooks_registry.matching.permission_rules import PermissionRule, wildcard

_SPANS_COMMANDS = re.compile(r"[|;&]")
_NAMES_A_FILE = re.compile(r"[^*]*([./]\w|\w[./])")
"""Matches a rule that names a file, but not `./*` or `/*`, which would match every script."""
_PIPE = re.compile(r"\s*(?<!\|)\|(?!\|)\s*")


class Spellings(NamedTuple):
    usual: set[str]
    with_scripts: set[str]
    """For a rule that names a file: `Bash(su*)` is not about `python summary.py`."""


Spelt = Mapping[ShellCommand, Spellings]


class _Pattern:
    def __init__(self, written: str) -> None:
        self.written = self.plain = written
        with contextlib.suppress(ValueError):
            # A command's words come without their quotes.
            if "\\*" not in written:
                self.plain = " ".join(shlex.split(written))
        self._start = re.split(r"""[*\\"'\s]""", written)[0]
        self._names_a_file = _NAMES_A_FILE.match(written) is not None
        self._fits = wildcard(*{written, self.plain})

    def matches(self, text: str) -> bool:
        return text.startswith(self._start) and self._fits(text)

    def commands_in(self, spelt: Spelt) -> set[ShellCommand]:
        return {
            command
            for command, (usual, with_scripts) in spelt.items()
            # A guess counts only under its very name: `Bash(su*)` is not about `nats subscribe x`.
            if not command.guessed or command.program == self._start
            if any(map(self.matches, with_scripts if self._names_a_file else usual))
        }


class CommandRule(_Pattern):
    """One `Bash(…)` rule."""

    def __init__(self, rule: PermissionRule) -> None:
        super().__init__(rule.specifier)
        self.text = rule.text
        self._spans_commands = _SPANS_COMMANDS.search(self.written) is not None
        stages = _PIPE.split(self.written)
        self._stages = list(map(_Pattern, stages)) if stages[1:] else []

    def is_found(self, line: str, spelt: Spelt) -> bool:
        if self._spans_commands and (self.matches(line) or self._is_piped(spelt)):
            return True
        return bool(self.commands_in(spelt))

    def might_match(self, text: str) -> bool:
        known, *rest = UNSURE.split(text, maxsplit=1)
        fixed, _, tail = self.plain.partition("*")
        return bool(rest) and (fixed.startswith(known) or (bool(tail) and known.startswith(fixed)))

    def _is_piped(self, spelt: Spelt) -> bool:
        """Whether each stage is fed by the one before, with or without others between."""
        fed = self._stages[0].commands_in(spelt) if self._stages else set()
        for stage in self._stages[1:]:
            found = stage.commands_in(spelt)
            fed = {one for one in found if one.stdin and not fed.isdisjoint(one.stdin.sources)}
        return bool(fed)


def as_text(program: str, words: Iterable[Word]) -> str:
    return " ".join([program, *(word.text for word in words)])


def sure_spellings(command: ShellCommand) -> list[str]:
    """The spellings that cannot mistake an option's value for the subcommand."""
    bare = from_the_action(command) if command.program == "git" else ()
    return [as_text(command.program, words) for words in (command.arguments, *bare)]


def spellings(command: ShellCommand, workspace: str) -> Spellings:
    usual = {command.source}
    if command.words:
        usual.add(as_text(command.words[0].text, command.arguments))
        readings = (command.arguments, *from_the_action(command))
        usual.update(as_text(command.program, words) for words in readings)
    return Spellings(usual, usual.union(_by_its_script(command, workspace)))


def _by_its_script(command: ShellCommand, workspace: str) -> list[str]:
    """A script is the same by any path to it, and whether or not its interpreter is named."""
    if (script := command.script) is None:
        return []
    path = command.normal_path(script)
    inside = path.removeprefix(f"{workspace}/")
    names = {path, inside, os.path.join(".", inside), os.path.basename(path)}
    place = command.words.index(script)
    if place:
        names |= {f"{command.program} {name}" for name in names}
    return [as_text(name, command.words[place + 1 :]) for name in names]
