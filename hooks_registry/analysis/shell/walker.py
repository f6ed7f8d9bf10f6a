"""Turns simple commands into `Command`s, and follows them into what they start."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace

from hooks_registry.analysis.shell.builtins import BUILTINS, change_folder
from hooks_registry.analysis.shell.expansion import Budget, Expander
from hooks_registry.analysis.shell.interpreters import (
    SHELLS,
    SOURCING,
    program_of,
    shell_equivalents,
)
from hooks_registry.analysis.shell.launching import Launch, folder_of, launches
from hooks_registry.analysis.shell.limits import MAX_COMMANDS, Unreadable, deeper
from hooks_registry.analysis.shell.listed_programs import listed_programs
from hooks_registry.analysis.shell.options import parse_options
from hooks_registry.analysis.shell.outputs import PIPE, printed
from hooks_registry.analysis.shell.reading import (
    MAGIC,
    NAME,
    UNKNOWN,
    Command,
    Redirect,
    Word,
    joined,
)
from hooks_registry.analysis.shell.scanning import ASSIGNMENT, Scanner
from hooks_registry.analysis.shell.state import ANYTHING, Outcome, Setting, State, Value, distinct
from hooks_registry.analysis.shell.statements import StatementWalker
from hooks_registry.analysis.shell.syntax import Array, Parts, Simple, Substitution, Text
from hooks_registry.facts.disk import Disk

_DECLARING = ("export", "local", "declare", "typeset", "readonly")
_SAME_SHELL = ("command", "builtin", "eval", *SOURCING)
_DESCRIPTOR = re.compile(r"\d*-?")
_OTHER_LANGUAGE = re.compile(r"#!(?!.*sh\b)")


class Walker(StatementWalker):
    def __init__(self, disk: Disk) -> None:
        super().__init__()
        self.commands: list[Command] = []
        self._disk = disk
        self._budget = Budget()
        self._made: set[str] = set()
        self._written: dict[str, Word] = {}
        self._traps: list[tuple[Command, State, Setting]] = []

    def read(self, line: str, state: State) -> None:
        ends = self._text(line, state, Setting([])).either
        while self._traps or self.uncalled:
            if self._traps:
                trap, then, setting = self._traps.pop()
                # It may name variables that are set only later.
                for end in ends or [then]:
                    later = replace(end, variables={**then.variables, **end.variables})
                    self._code(trap, then if setting.wrappers else later, setting)
            else:
                (body, script), then = self.uncalled.popitem()
                self.walk(body, script, [then.having({"@": (ANYTHING,)})], Setting([]))

    def simple(self, simple: Simple, state: State, setting: Setting) -> Outcome:
        expander = self._expander(state, setting)
        words: list[Word] = []
        declared: dict[str, Value] = {}
        first: list[Word] = []
        for parts in simple.words:
            if words and words[0].text in _DECLARING and (found := _assigned(parts, expander)):
                declared[found[0]] = found[1]
                words.append(joined([Word(found[0]), joined(found[1])], "="))
            else:
                words += expander.fields(parts)
            first = first or words[:]
        command = self._command(words, simple, expander, setting)
        state, values = expander.state.having(declared), {}
        for parts in simple.assignments:
            name, value = _assigned(parts, expander) or ("_", (expander.single(parts),))
            values[name] = value
            expander.state = expander.state.having({name: value})
        command.assignments = {name: joined(value) for name, value in values.items()}
        if not words:
            self._add(command)
            return Outcome([expander.state], [expander.state])
        rest = words[len(first) :]
        choices = [replace(command, words=(one, *rest)) for one in listed_programs(first)]
        if not choices:
            return self._run(command, state, setting, values)
        ends = [end for one in choices for end in self._run(one, state, setting, values).either]
        return Outcome(distinct(ends), distinct(ends))

    def expand(self, simple: Simple, state: State, setting: Setting) -> list[Word]:
        expander = self._expander(state, setting)
        return [word for parts in simple.words for word in expander.fields(parts)]

    def redirected(self, simple: Simple, state: State, setting: Setting) -> Setting:
        command = self._command([], simple, self._expander(state, setting), setting)
        if command.redirects:
            self._add(command)
        return setting._replace(stdin=command.stdin)

    def _expander(self, state: State, setting: Setting) -> Expander:
        def substitute(part: Substitution, state: State) -> Word:
            inner = setting._replace(output=[], stdin=ANYTHING if part.opener == ">" else None)
            self.walk(part.script.root, part.script, [state], inner)
            output = joined(inner.output, "")
            if part.opener != "$":
                return output.part(PIPE + output.text)
            only_reads = any(
                not simple.words and simple.redirections for simple in part.script.simples
            )
            return ANYTHING if only_reads else output.part(output.text.rstrip("\n"))

        return Expander(state, substitute, self._budget)

    def _command(
        self, words: list[Word], simple: Simple, expander: Expander, setting: Setting
    ) -> Command:
        command = Command(tuple(words), expander.state.folder, self._disk, simple.source)
        command.stdin, command.wrappers = setting.stdin, setting.wrappers
        command.remote = setting.remote
        for redirection in simple.redirections:
            operator = redirection.operator
            if operator.startswith("<<"):
                command.stdin = expander.single(redirection.target)
                continue
            for target in expander.fields(redirection.target):
                if target.text.startswith(PIPE) and operator == "<":
                    command.stdin = target.part(target.text[len(PIPE) :])
                elif not (operator.endswith("&") and _DESCRIPTOR.fullmatch(target.text)):
                    command.redirects += (Redirect(operator, target, redirection.descriptor),)
                    if operator == "<":
                        command.stdin = self._written.get(_path(command, target), ANYTHING)
        return command

    def _add(self, command: Command) -> None:
        if len(self.commands) >= MAX_COMMANDS:
            raise Unreadable(f"it holds more than {MAX_COMMANDS:,} commands")
        self.commands.append(command)

    def _run(
        self, command: Command, state: State, setting: Setting, values: Mapping[str, Value]
    ) -> Outcome:
        self._add(command)
        program, written = command.program, command.words[0].text
        if (
            UNKNOWN in program
            or NAME in program
            or (command.words[0].pattern and MAGIC.search(program))
        ):
            command.unread = f"the program in `{command.source:.80}` is only known when it runs"
            command.code = command.words[0]
        elif written in state.functions or written in state.aliases:
            if written in setting.calling and written in state.functions:
                command.unread = f"the function {written} calls itself"
            elif written not in setting.calling and not _bypasses_functions(command):
                return self._call(command, state.having(values), setting)
        if program in ("cd", "pushd", "popd"):
            return change_folder(command, state, self._made)
        if program in ("break", "continue", "return"):
            self.left.append(state)
            return Outcome([], [])

        before = len(setting.output)
        outcome = self._start(command, state.having(values), setting)
        if not command.wraps:
            setting.output.append(printed(command))
        self._note_files(command, setting, before)
        if outcome is not None and program in _SAME_SHELL:
            return outcome
        builtin = BUILTINS.get(program)
        return builtin(command, state) if builtin else Outcome([state], [state])

    def _call(self, command: Command, state: State, setting: Setting) -> Outcome:
        name, before = command.words[0].text, len(self.left)
        command.wraps = True
        setting = setting._replace(stdin=command.stdin, calling=(*setting.calling, name))
        inside = state.having({"@": command.arguments})
        if name in state.functions:
            body, script = state.functions[name]
            self.uncalled.pop((body, script), None)
            ends = self.walk(body, script, [inside], setting).either
        else:
            ends = self._text(f'{state.aliases[name]} "$@"', inside, setting).either
        given = {"@": state.variables.get("@", (ANYTHING,))}
        ends = distinct(end.having(given) for end in ends + self.left[before:])
        del self.left[before:]
        return Outcome(ends, ends)

    def _start(self, command: Command, state: State, setting: Setting) -> Outcome | None:
        """Reads what the command starts, if anything."""
        program = command.program
        if program in ("eval", "trap"):
            words = parse_options(command.arguments, stop=0).operands
            if program == "eval":
                command.code = joined(words)
                return self._code(command, state, setting)
            if len(words) > 1 and words[0].text != "-":
                command.code = words[0]
                self._traps.append((command, state, setting._replace(output=[])))
            return None
        if started := launches(command):
            return [self._launch(launch, command, state, setting) for launch in started][-1]
        arguments = program_of(command)
        is_shell = program in SHELLS or program in SOURCING
        if command.script and (text := self._written.get(_path(command, command.script))):
            command.code = text
            by_path = command.script is command.words[0]
            is_shell = is_shell or (by_path and not _OTHER_LANGUAGE.match(text.text))
        if command.code is None or command.unread:
            return None
        if is_shell:
            if program not in SOURCING:
                state = replace(state, exits_on_error=False).having({"@": tuple(arguments)})
                if command.code in command.arguments[:-1]:
                    zero = command.arguments[command.arguments.index(command.code) + 1]
                    state = state.having({"0": (zero,)})
            return self._code(command, state, setting)
        inner = setting._replace(output=[], wrappers=(*command.wrappers, program))
        for line in shell_equivalents(command.code.text, state.text("HOME")):
            self._nested(line, command, state, inner)
        return None

    def _launch(self, launch: Launch, by: Command, state: State, setting: Setting) -> Outcome:
        by.wraps = True
        setting = setting._replace(
            stdin=by.stdin if launch.keeps_stdin else None,
            wrappers=(*by.wrappers, by.program),
            remote=by.remote or launch.remote,
            depth=deeper(setting.depth),
        )
        for word in launch.words:
            self._budget.spend(word.text)
        pairs = [(word, word.text.partition("=")) for word in launch.assignments]
        given = {name: word.part(text) for word, (name, _, text) in pairs}
        command = replace(
            by,
            words=tuple(launch.words),
            folder=folder_of(launch, by),
            assignments={**by.assignments, **given},
            stdin=setting.stdin,
            wrappers=setting.wrappers,
            remote=setting.remote,
            wraps=False,
        )
        values = {name: (word,) for name, word in given.items()}
        return self._run(command, replace(state, folder=command.folder), setting, values)

    def _code(self, command: Command, state: State, setting: Setting) -> Outcome | None:
        code = command.code or Word("")
        if code.text.strip() == UNKNOWN or (UNKNOWN in code.text and code.sources):
            if command.script or not _is_a_file_or_text(command, code):
                command.unread = f"the text that {command.program} runs is only known when it runs"
            if code.text.strip() == UNKNOWN:
                return None
        command.wraps = True
        stdin = None if code is command.stdin else command.stdin
        inner = setting._replace(stdin=stdin, wrappers=(*command.wrappers, command.program))
        return self._nested(code.text, command, state, inner)

    def _nested(self, text: str, by: Command, state: State, setting: Setting) -> Outcome | None:
        self._budget.spend(text)
        try:
            script = Scanner(text, setting.depth).script()
        except Unreadable as why:
            by.unread = f"in the text that {by.program} runs, {why}"
            return None
        return self.walk(script.root, script, [state], setting)

    def _text(self, text: str, state: State, setting: Setting) -> Outcome:
        script = Scanner(text, setting.depth).script()
        return self.walk(script.root, script, [state], setting)

    def _note_files(self, command: Command, setting: Setting, before: int) -> None:
        """Remembers the folders and files that the line makes, for when it goes on to use them."""
        if command.program == "mkdir":
            self._made.update(_path(command, word) for word in command.arguments)
        targets = [r for r in command.redirects if r.writes and r.descriptor in ("", "1")]
        if command.program == "tee":
            targets += [Redirect(">>", word) for word in command.arguments]
        for redirect in targets:
            path = _path(command, redirect.target)
            kept = [] if redirect.truncates or path not in self._written else [self._written[path]]
            self._written[path] = joined(kept + setting.output[before:], "")
            self._budget.spend(self._written[path].text)
        if targets and command.program != "tee":
            setting.output[before:] = [Word("", sources=(command,))]


def _path(command: Command, word: Word) -> str:
    return os.path.normpath(command.absolute(word))


def _bypasses_functions(command: Command) -> bool:
    return bool(command.wrappers) and command.wrappers[-1] not in (
        *SHELLS,
        "eval",
        "trap",
        *SOURCING,
    )


def _is_a_file_or_text(command: Command, code: Word) -> bool:
    """`sh < file` and `cat file | sh` are no more than `sh file`, and `echo` shows its text."""
    if code is not command.stdin:
        return False
    if not code.sources:
        return any(redirect.operator == "<" for redirect in command.redirects)
    return all(source.program in ("cat", "echo", "printf") for source in code.sources)


def _assigned(parts: Parts, expander: Expander) -> tuple[str, Value] | None:
    first = parts[0]
    if not isinstance(first, Text) or not (found := ASSIGNMENT.match(first.text)):
        return None
    name, rest = found[1], first.text[found.end() :]
    value = expander.value((Text(rest, first.quoted), *parts[1:]) if rest else parts[1:])
    if found[2]:
        old = expander.state.get(name)
        old = (ANYTHING,) if old is None else old
        is_text = found[2] == "+" and len(old) == 1 and not isinstance(parts[-1], Array)
        value = (joined(old + value, ""),) if is_text else old + value
    return name, value
