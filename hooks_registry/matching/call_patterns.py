"""Whether a call is one of some tools' and meets all of some conditions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from os.path import dirname

from hooks_registry.analysis.packages import packages
from hooks_registry.analysis.shell import ShellCommand, Word, read_shell
from hooks_registry.calls import Call
from hooks_registry.facts.tools import (
    COMMAND_FIELDS,
    INPUT_FIELDS,
    PATH_FIELDS,
    PUSH_BRANCH,
    fields_of,
    selects,
)
from hooks_registry.kind import Surroundings
from hooks_registry.matching.conditions import Condition, field_value
from hooks_registry.matching.coverage import covers_line


class CallPattern:
    """With `allowing`, a match opens something, so whatever could be read two ways is no match."""

    def __init__(
        self,
        tools: Sequence[str],
        conditions: Sequence[Condition],
        surroundings: Surroundings,
        *,
        allowing: bool,
    ) -> None:
        self.selects = cache(partial(selects, tools))
        self._names_tools, self._allowing = bool(tools), allowing
        self._workspace = str(surroundings.workspace)
        self._tests = [
            (one, one.test(surroundings.workspace, every=allowing, private=surroundings.private))
            for one in conditions
        ]
        of_commands = [one for one in conditions if one.field in COMMAND_FIELDS]
        self._of_commands = bool(of_commands)
        self._programs = [one.command_test() for one in of_commands if one.field == "program"]
        self._packages = [one.word_test() for one in of_commands if one.field == "package"]
        of_arguments = [one for one in of_commands if one.field.startswith("argument")]
        self._arguments = [one.command_test() for one in of_arguments]
        self._excludes_arguments = any(one.negated for one in of_arguments)
        programs = " ".join(c.value for c in of_commands if c.field == "program" and not c.negated)
        self._named_programs = set(re.findall(r"\w[\w.+-]*", programs))

    def matches(self, call: Call, *, whole_line: bool = False) -> bool:
        """With `whole_line`, the conditions on commands must cover each command of a line."""
        files = call.tool_input.get("files") if call.tool_name == PUSH_BRANCH else None
        if files and isinstance(files, list):
            # The conditions on `files` must all hold for the same file.
            each = (replace(call, tool_input={**call.tool_input, "files": one}) for one in files)
            return (all if self._allowing else any)(map(self._input_matches, each))
        if not self._input_matches(call):
            return False
        if not self._reads_commands(call):
            return True
        if whole_line and not covers_line(call, self._workspace, self._allows):
            return False
        return any(map(self._fits, self._commands(call)))

    def doubt(self, call: Call) -> str | None:
        """Why a command line that does not match might, once it runs."""
        if not (self._reads_commands(call) and self._input_matches(call)):
            return None
        reading = read_shell(call)
        if not reading.unreadable and any(map(self._might_fit, reading.commands)):
            return "an argument is only known when it runs"
        return next(iter(reading.unreadable), None)

    def packages(self, call: Call) -> list[str]:
        """The packages by which the call matches."""
        commands = filter(self._fits, self._commands(call)) if self._packages else ()
        found = (str(name) for one in commands for name in packages(one) if self._is_meant(name))
        return list(dict.fromkeys(found))

    def _commands(self, call: Call) -> list[ShellCommand]:
        """A guess, such as git in `rtk git push`, counts if the conditions name its program."""
        reading = read_shell(call)
        return [
            command
            for command in (reading.commands if self._allowing else reading.with_guesses)
            if not command.guessed or command.program in self._named_programs or self._packages
        ]

    def _reads_commands(self, call: Call) -> bool:
        return self._of_commands and call.tool_name == "Bash"

    def _input_matches(self, call: Call) -> bool:
        if not self.selects(call.tool_name):
            return False
        for condition, test in self._tests:
            if condition.field in COMMAND_FIELDS and call.tool_name == "Bash":
                continue
            if condition.negated and field_value(call, condition.field) is None:
                if not self._is_left_out(condition.field, call.tool_name):
                    return False
            elif not test(call):
                return False
        return True

    def _is_left_out(self, field: str, tool: str) -> bool:
        """Whether the call could have had the field. Leaving it out must not dodge a rule."""
        if self._allowing and field in PATH_FIELDS:
            return False  # A search with no path reaches every folder.
        if tool in INPUT_FIELDS:
            return field.partition(".")[0] in fields_of(tool)
        return self._names_tools

    def _is_meant(self, package: Word) -> bool:
        return package.known and all(test(package.text) for test in self._packages)

    def _fits(self, command: ShellCommand) -> bool:
        if not command.words or not all(t(command) for t in (*self._programs, *self._arguments)):
            return False
        return not self._packages or any(map(self._is_meant, packages(command)))

    def _allows(self, command: ShellCommand) -> bool:
        # ./git is not git, and the agent may have written it.
        if dirname(command.words[0].text) not in ("", "/bin", "/usr/bin", "/usr/local/bin"):
            return False
        if self._excludes_arguments and not all(word.known for word in command.arguments):
            return False
        if self._packages and not all(map(self._is_meant, packages(command))):
            return False
        return self._fits(command)

    def _might_fit(self, command: ShellCommand) -> bool:
        if not all(test(command) for test in self._programs):
            return False
        if self._packages:
            named = packages(command)
            if not all(name.known for name in named):
                return True
            if not any(map(self._is_meant, named)):
                return False
        return bool(self._arguments) and not all(word.known for word in command.arguments)
