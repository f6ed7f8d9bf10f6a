"""The shell's built-in commands that change its folder, variables or control flow."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace

from hooks_registry.analysis.shell.arguments import parse_options
from hooks_registry.analysis.shell.outputs import printed
from hooks_registry.analysis.shell.reading import UNKNOWN, ShellCommand, Word, unquoted_word
from hooks_registry.analysis.shell.state import ANYTHING, ExitStates, ShellState, Value, distinct

_STACK = "pushd stack"


def change_folder(command: ShellCommand, state: ShellState, made: Collection[str]) -> ExitStates:
    """`cd`, `pushd` and `popd`. They may fail, unless the folder is there or was just `made`."""
    options = parse_options(command.arguments)
    stack = state.variables.get(_STACK, ())
    target = options.operands[0] if options.operands else Word(state.text("HOME"))
    if command.program == "popd":
        target, stack = stack[-1] if stack else Word("."), stack[:-1]
    elif command.program == "pushd":
        target, stack = target if options.operands else ANYTHING, (*stack, Word(state.folder))
    if target.text == "-":
        target = Word(state.text("OLDPWD"))
    paths = None if command.remote else command.paths(target)
    moved, sure = [], True
    for path in paths or [command.absolute(target)]:
        folder = UNKNOWN if UNKNOWN in path and ".." in path else os.path.normpath(path)
        if paths and options.has("-P"):
            folder = command.disk.real_path(path)
        there = folder in made or bool(paths and command.disk.is_folder(folder))
        # What a loop or a search came up with is taken to be there.
        sure = sure and (there or bool(target.pattern or target.sources))
        left = {"OLDPWD": (Word(state.folder),), "PWD": (Word(folder),), _STACK: stack}
        moved.append(replace(state.having(left), folder=folder))
    if len(moved) > 4:
        pattern = command.normal_path(target)
        moved = [replace(moved[0].having({"PWD": (Word(pattern),)}), folder=pattern)]
    return ExitStates(moved, [] if sure else [state])


def _read(command: ShellCommand, state: ShellState) -> ExitStates:
    options = parse_options(command.arguments, "-a -d -n -N -p -t -u")
    stdin, names = command.stdin or ANYTHING, options.texts or ["REPLY"]
    lines = [unquoted_word(line, stdin.sources) for line in stdin.text.splitlines() or [UNKNOWN]]
    unknown = (Word(UNKNOWN, sources=stdin.sources),)
    if command.program != "read":
        after = [state.having({options.texts[-1] if options.texts else "MAPFILE": tuple(lines)})]
    elif len(names) > 1 or options.has("-a"):
        after = [state.having(dict.fromkeys([*names, *map(str, options.values("-a"))], unknown))]
    else:
        after = distinct(state.having({names[0]: (line,)}) for line in lines)
    return ExitStates(after, after)


def _set(command: ShellCommand, state: ShellState) -> ExitStates:
    options = parse_options(command.arguments, "-o", stop=0)
    if options.has("-e") or "errexit" in map(str, options.values("-o")):
        state = replace(state, exits_on_error=True)
    if options.operands and options.texts[0].startswith("+"):
        state = replace(state, exits_on_error=False)
    elif options.operands or options.dashes is not None:
        state = state.having({"@": tuple(options.operands)})
    return ExitStates([state], [])


def _shift(command: ShellCommand, state: ShellState) -> ExitStates:
    given = state.get("@") or ()
    rest = (ANYTHING,) if command.arguments or ANYTHING in given else given[1:]
    return ExitStates([state.having({"@": rest})], [])


def _unset(command: ShellCommand, state: ShellState) -> ExitStates:
    names = parse_options(command.arguments).texts
    functions = {name: body for name, body in state.functions.items() if name not in names}
    gone: dict[str, Value] = {name: (Word(" \t\n"),) if name == "IFS" else () for name in names}
    return ExitStates([replace(state.having(gone), functions=functions)], [])


def _alias(command: ShellCommand, state: ShellState) -> ExitStates:
    named = dict(word.text.split("=", 1) for word in command.arguments if "=" in word.text)
    return ExitStates([replace(state, aliases={**state.aliases, **named})], [])


def _printf(command: ShellCommand, state: ShellState) -> ExitStates:
    options = parse_options(command.arguments, "-v", stop=0)
    if name := options.value("-v"):
        plain = replace(command, words=(command.words[0], *options.operands))
        state = state.having({name.text: (printed(plain),)})
    return ExitStates([state], [state])


BUILTINS: dict[str, Callable[[ShellCommand, ShellState], ExitStates]] = {
    **dict.fromkeys(["read", "mapfile", "readarray"], _read),
    "set": _set,
    "shift": _shift,
    "unset": _unset,
    "alias": _alias,
    "printf": _printf,
    "exit": lambda command, state: ExitStates([], []),
}
