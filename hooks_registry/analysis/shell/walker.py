"""Turns simple commands into `ShellCommand`s, and follows them into what they start."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace

from hooks_registry.analysis.shell.arguments import parse_options
from hooks_registry.analysis.shell.builtin_commands import BUILTINS, change_folder
from hooks_registry.analysis.shell.control_flow import StatementWalker
from hooks_registry.analysis.shell.expansion import Budget, Expander
from hooks_registry.analysis.shell.guessing import after_an_option, guesses
from hooks_registry.analysis.shell.interpreters import (
    SHELLS,
    SOURCING,
    program_of,
    started_by_code,
)
from hooks_registry.analysis.shell.outputs import PIPE, listed_programs, printed
from hooks_registry.analysis.shell.reading import (
    MAGIC,
    MAX_COMMANDS,
    MAX_WORDS,
    NAME,
    UNKNOWN,
    Redirect,
    ShellCommand,
    Unreadable,
    Word,
    deeper,
    joined,
)
from hooks_registry.analysis.shell.scanning import ASSIGNMENT, Scanner
from hooks_registry.analysis.shell.state import (
    ANYTHING,
    ExitStates,
    ShellState,
    Value,
    WalkContext,
    distinct,
)
from hooks_registry.analysis.shell.syntax import Array, Parts, Simple, Substitution, TextPart
from hooks_registry.analysis.shell.wrapped_commands import SH, WrappedCommand, folder_of, launches
from hooks_registry.facts.disk import Disk

_DECLARING = ("export", "local", "declare", "typeset", "readonly")
_SAME_SHELL = ("command", "builtin", "eval", *SOURCING)
_DESCRIPTOR = re.compile(r"\d*-?")
_OTHER_LANGUAGE = re.compile(r"#!(?!.*sh\b)")


class Walker(StatementWalker):
    """Collects in `commands` everything that a line may run, through wrappers and functions."""

    def __init__(self, disk: Disk) -> None:
        super().__init__()
        self.commands: list[ShellCommand] = []
        self.with_guesses: list[ShellCommand] = []
        self._disk = disk
        self._budget, self._budget_for_guesses = Budget(), Budget()
        self._made: set[str] = set()
        self._written: dict[str, Word] = {}
        self._traps: list[tuple[ShellCommand, ShellState, WalkContext]] = []

    def read(self, line: str, state: ShellState) -> None:
        ends = self._text(line, state, WalkContext([])).either
        while self._traps or self.uncalled:
            if self._traps:
                trap, then, context = self._traps.pop()
                # It may name variables that are set only later.
                for end in ends or [then]:
                    later = replace(end, variables={**then.variables, **end.variables})
                    self._code(trap, then if context.wrappers else later, context)
            else:
                (body, script), then = self.uncalled.popitem()
                self.walk(body, script, [then.having({"@": (ANYTHING,)})], WalkContext([]))

    def simple(self, simple: Simple, state: ShellState, context: WalkContext) -> ExitStates:
        expander = self._expander(state, context)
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
        command = self._command(words, simple, expander, context)
        state, values = expander.state.having(declared), {}
        for parts in simple.assignments:
            name, value = _assigned(parts, expander) or ("_", (expander.single(parts),))
            values[name] = value
            expander.state = expander.state.having({name: value})
        command.assignments = {name: joined(value) for name, value in values.items()}
        if not words:
            self._add(command)
            return ExitStates([expander.state], [expander.state])
        rest = words[len(first) :]
        choices = [replace(command, words=(one, *rest)) for one in listed_programs(first)]
        if not choices:
            return self._run(command, state, context, values)
        ends = [end for one in choices for end in self._run(one, state, context, values).either]
        return ExitStates(distinct(ends), distinct(ends))

    def expand(self, simple: Simple, state: ShellState, context: WalkContext) -> list[Word]:
        expander = self._expander(state, context)
        return [word for parts in simple.words for word in expander.fields(parts)]

    def redirected(self, simple: Simple, state: ShellState, context: WalkContext) -> WalkContext:
        command = self._command([], simple, self._expander(state, context), context)
        if command.redirects:
            self._add(command)
        return context._replace(stdin=command.stdin)

    def _expander(self, state: ShellState, context: WalkContext) -> Expander:
        def substitute(part: Substitution, state: ShellState) -> Word:
            inner = context._replace(output=[], stdin=ANYTHING if part.opener == ">" else None)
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
        self, words: list[Word], simple: Simple, expander: Expander, context: WalkContext
    ) -> ShellCommand:
        command = ShellCommand(tuple(words), expander.state.folder, self._disk, simple.source)
        command.stdin, command.wrappers = context.stdin, context.wrappers
        command.remote = context.remote
        command.guessed, command.doubted = context.guessed, context.doubted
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
                        command.stdin = self._written.get(command.normal_path(target), ANYTHING)
        return command

    def _add(self, command: ShellCommand) -> None:
        if len(self.commands) >= MAX_COMMANDS:
            raise Unreadable(f"it holds more than {MAX_COMMANDS:,} commands")
        if len(self.with_guesses) >= MAX_WORDS:
            raise Unreadable(f"its arguments could start more than {MAX_WORDS:,} commands")
        self.commands += [] if command.guessed else [command]
        self.with_guesses.append(command)

    def _run(
        self,
        command: ShellCommand,
        state: ShellState,
        context: WalkContext,
        values: Mapping[str, Value],
        *,
        guessing: bool = True,
    ) -> ExitStates:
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
            if written in context.calling and written in state.functions:
                command.unread = f"the function {written} calls itself"
            elif written not in context.calling and not _bypasses_functions(command):
                return self._call(command, state.having(values), context)
        if program in ("cd", "pushd", "popd"):
            return change_folder(command, state, self._made)
        if program in ("break", "continue", "return"):
            self.left.append(state)
            return ExitStates([], [])

        before = len(context.output)
        outcome = self._start(command, state.having(values), context)
        if not command.wraps:
            context.output.append(printed(command))
            for guess in guesses(command) if guessing else ():
                self._guess(guess, command, state, context)
        if not command.guessed:
            self._note_files(command, context, before)
        if outcome is not None and program in _SAME_SHELL:
            return outcome
        builtin = BUILTINS.get(program)
        return builtin(command, state) if builtin else ExitStates([state], [state])

    def _call(self, command: ShellCommand, state: ShellState, context: WalkContext) -> ExitStates:
        name, before = command.words[0].text, len(self.left)
        command.wraps = True
        context = context._replace(stdin=command.stdin, calling=(*context.calling, name))
        inside = state.having({"@": command.arguments})
        if name in state.functions:
            body, script = state.functions[name]
            self.uncalled.pop((body, script), None)
            ends = self.walk(body, script, [inside], context).either
        else:
            ends = self._text(f'{state.aliases[name]} "$@"', inside, context).either
        given = {"@": state.variables.get("@", (ANYTHING,))}
        ends = distinct(end.having(given) for end in ends + self.left[before:])
        del self.left[before:]
        return ExitStates(ends, ends)

    def _start(
        self, command: ShellCommand, state: ShellState, context: WalkContext
    ) -> ExitStates | None:
        """Reads what the command starts, if anything."""
        program = command.program
        if program in ("eval", "trap"):
            words = parse_options(command.arguments, stop=0).operands
            if program == "eval":
                command.code = joined(words)
                return self._code(command, state, context)
            if len(words) > 1 and words[0].text != "-":
                command.code = words[0]
                self._traps.append((command, state, context._replace(output=[])))
            return None
        if started := launches(command):
            for guess in after_an_option(command, started[0]) if not context.guessed else ():
                self._guess(guess, command, state, context)
            return [self._launch(launch, command, state, context) for launch in started][-1]
        arguments = program_of(command)
        is_shell = program in SHELLS or program in SOURCING
        if command.script and (text := self._written.get(command.normal_path(command.script))):
            command.code = text
            by_path = command.script is command.words[0]
            is_shell = is_shell or (by_path and not _OTHER_LANGUAGE.match(text.text))
        if command.unread:
            return None
        if is_shell and command.code is not None:
            if program not in SOURCING:
                state = replace(state, exits_on_error=False).having({"@": tuple(arguments)})
                if command.code in command.arguments[:-1]:
                    zero = command.arguments[command.arguments.index(command.code) + 1]
                    state = state.having({"0": (zero,)})
            return self._code(command, state, context)
        inner = context._replace(output=[], wrappers=(*command.wrappers, program))
        for line, guessed in started_by_code(command, state.text("HOME")):
            if guessed:
                self._guess(WrappedCommand([*SH, Word(line)]), command, state, inner)
            else:
                self._nested(line, command, state, inner)
        return None

    def _guess(
        self, guess: WrappedCommand, by: ShellCommand, state: ShellState, context: WalkContext
    ) -> None:
        """Reads a guess, and lets it change nothing for the rest of the line."""
        doubted = not guess.deletes_for_real and (by.doubted or not by.guessed)
        context = context._replace(output=[], guessed=True, doubted=doubted)
        before, uncalled = len(self.left), dict(self.uncalled)
        budget, self._budget = self._budget, self._budget_for_guesses
        self._launch(guess, replace(by, redirects=()), state, context, guess.guesses_on)
        self._budget = budget
        del self.left[before:]
        self.uncalled = uncalled

    def _launch(
        self,
        launch: WrappedCommand,
        by: ShellCommand,
        state: ShellState,
        context: WalkContext,
        guessing: bool = True,
    ) -> ExitStates:
        by.wraps = True
        context = context._replace(
            stdin=by.stdin if launch.keeps_stdin else None,
            wrappers=(*by.wrappers, by.program),
            remote=by.remote or launch.remote,
            depth=deeper(context.depth),
        )
        for word in [joined(launch.words)] if context.guessed else launch.words:
            self._budget.spend(word.text)
        pairs = [(word, word.text.partition("=")) for word in launch.assignments]
        given = {name: word.part(text) for word, (name, _, text) in pairs}
        command = replace(
            by,
            words=tuple(launch.words),
            folder=folder_of(launch, by),
            assignments={**by.assignments, **given},
            stdin=context.stdin,
            wrappers=context.wrappers,
            remote=context.remote,
            guessed=context.guessed,
            doubted=context.doubted,
            vague=launch.vague,
            wraps=False,
            code=None,
            script=None,
        )
        values = {name: (word,) for name, word in given.items()}
        state = replace(state, folder=command.folder)
        return self._run(command, state, context, values, guessing=guessing)

    def _code(
        self, command: ShellCommand, state: ShellState, context: WalkContext
    ) -> ExitStates | None:
        code = command.code or Word("")
        if code.text.strip() == UNKNOWN or (UNKNOWN in code.text and code.sources):
            if command.script or not _is_a_file_or_text(command, code):
                command.unread = f"the text that {command.program} runs is only known when it runs"
            if code.text.strip() == UNKNOWN:
                return None
        command.wraps = True
        stdin = None if code is command.stdin else command.stdin
        inner = context._replace(stdin=stdin, wrappers=(*command.wrappers, command.program))
        return self._nested(code.text, command, state, inner)

    def _nested(
        self, text: str, by: ShellCommand, state: ShellState, context: WalkContext
    ) -> ExitStates | None:
        self._budget.spend(text)
        try:
            script = Scanner(text, context.depth).script()
        except Unreadable as why:
            by.unread = f"in the text that {by.program} runs, {why}"
            return None
        return self.walk(script.root, script, [state], context)

    def _text(self, text: str, state: ShellState, context: WalkContext) -> ExitStates:
        script = Scanner(text, context.depth).script()
        return self.walk(script.root, script, [state], context)

    def _note_files(self, command: ShellCommand, context: WalkContext, before: int) -> None:
        """Remembers the folders and files that the line makes, for when it goes on to use them."""
        is_init = command.program == "git" and command.arguments[:1] == (Word("init"),)
        if command.program == "mkdir" or is_init:
            self._made.update(command.normal_path(word) for word in command.arguments)
        elif command.program == "git" and command.arguments[:1] == (Word("clone"),):
            # A clone over the network fails too often to count on its folder.
            *_, source, target = command.words
            if command.disk.exists(os.path.join(command.absolute(source), ".git")):
                self._made.add(command.normal_path(target))
        targets = [r for r in command.redirects if r.writes and r.descriptor in ("", "1")]
        if command.program == "tee":
            targets += [Redirect(">>", word) for word in command.arguments]
        for redirect in targets:
            path = command.normal_path(redirect.target)
            kept = [] if redirect.truncates or path not in self._written else [self._written[path]]
            self._written[path] = joined(kept + context.output[before:], "")
            self._budget.spend(self._written[path].text)
        if targets and command.program != "tee":
            context.output[before:] = [Word("", sources=(command,))]


def _bypasses_functions(command: ShellCommand) -> bool:
    return bool(command.wrappers) and command.wrappers[-1] not in (
        *SHELLS,
        "eval",
        "trap",
        *SOURCING,
    )


def _is_a_file_or_text(command: ShellCommand, code: Word) -> bool:
    """`sh < file` and `cat file | sh` are no more than `sh file`, and `echo` shows its text."""
    if code is not command.stdin:
        return False
    if not code.sources:
        return any(redirect.operator == "<" for redirect in command.redirects)
    return all(source.program in ("cat", "echo", "printf") for source in code.sources)


def _assigned(parts: Parts, expander: Expander) -> tuple[str, Value] | None:
    first = parts[0]
    if not isinstance(first, TextPart) or not (found := ASSIGNMENT.match(first.text)):
        return None
    name, rest = found[1], first.text[found.end() :]
    value = expander.value((TextPart(rest, first.quoted), *parts[1:]) if rest else parts[1:])
    if found[2]:
        old = expander.state.get(name)
        old = (ANYTHING,) if old is None else old
        is_text = found[2] == "+" and len(old) == 1 and not isinstance(parts[-1], Array)
        value = (joined(old + value, ""),) if is_text else old + value
    return name, value
