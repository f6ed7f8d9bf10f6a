"""Shells and other interpreters: where their program comes from."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from hooks_registry.analysis.shell.arguments import parse_options
from hooks_registry.analysis.shell.inline_code import Equivalent, awk_equivalents, shell_equivalents
from hooks_registry.analysis.shell.outputs import PIPE
from hooks_registry.analysis.shell.powershell import WINDOWS_SHELLS, as_shell_text
from hooks_registry.analysis.shell.reading import ShellCommand, Word, joined

SHELLS = frozenset(["sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "fish", "csh", "tcsh"])
SOURCING = ("source", ".")


class Interpreter(NamedTuple):
    inline: str
    """The options whose value is the program."""
    valued: str = ""
    idle: str = "--version --help"
    """The options with which it reads no program."""


_NODE = Interpreter(
    "-e -p -pe --eval --print",
    "-r -C --require --import --loader --input-type --conditions --env-file",
    "-v --version -c --check",
)
_INTERPRETERS = {
    **dict.fromkeys(["python", "pypy"], Interpreter("-c", "-m -W -X", "-m -V --version")),
    **dict.fromkeys(["node", "nodejs", "bun", "tsx", "ts-node"], _NODE),
    "deno": Interpreter(""),
    "perl": Interpreter("-e -E", "-I -M", "-v"),
    "ruby": Interpreter("-e", "-I -r", "-v"),
    "php": Interpreter("-r", "-d", "-v -l -S"),
    **dict.fromkeys(["lua", "luajit", "Rscript", "R"], Interpreter("-e")),
    "julia": Interpreter("-e -E --eval --print"),
    "pwsh": Interpreter("-c -Command"),
}
_STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
_AWKS = ("awk", "gawk", "mawk", "nawk", "goawk")
_SED_COMMAND = re.compile(
    r"(?:^|[;{\n])\s*(?:\d+|\$|/(?:[^/\\\n]|\\.){0,200}/)?\s*([erRwW]) +([^\n]+)"
)
_SED_DOES = {"e": "{}", "r": "cat -- {}", "w": "tee -- {}"}


def language_of(program: str) -> str:
    """The interpreter's name without its version, or nothing for any other program."""
    name = program.rstrip("0123456789.")
    return name if name in _INTERPRETERS else ""


def program_of(command: ShellCommand) -> list[Word]:
    """Set the command's `code` or `script`, and return the arguments that this program gets."""
    name, rest = command.program, list(command.arguments)
    if name in SHELLS:
        words = [Word(f"-{w.text[1:]}") if re.match(r"\+[a-zO]", w.text) else w for w in rest]
        options = parse_options(words, "-o -O --rcfile --init-file", stop=0)
        rest = options.operands
        if options.has("-n --version --help"):
            return []
        if options.has("-c --command"):
            command.code = rest[0] if rest else None
            return rest[2:]
        if options.has("-s"):
            rest = [Word("-"), *rest]
    elif name == "deno":
        action, *rest = parse_options(rest).operands or [Word("")]
        command.code = rest[0] if action.text == "eval" and rest else None
        return rest
    elif interpreter := _INTERPRETERS.get(language_of(name)):
        if interpreter is _NODE and [word.text for word in rest[:2]] == ["-p", "-e"]:
            rest = rest[1:]
        options = parse_options(rest, f"{interpreter.inline} {interpreter.valued}", stop=0)
        rest = options.operands
        if options.has(interpreter.idle):
            return []
        if inline := options.values(interpreter.inline):
            command.code = joined(inline, "\n")
            return rest
    elif name not in SOURCING:
        if command.words and "/" in command.words[0].text:
            command.script = command.words[0]
        return rest
    if not rest or rest[0].text in _STDIN:
        command.code = command.stdin
    elif rest[0].text.startswith(PIPE):
        command.code = rest[0].part(rest[0].text[len(PIPE) :])
    else:
        command.script = rest[0]
    return rest[1:]


def started_by_code(command: ShellCommand, home: str) -> Iterator[Equivalent]:
    """Shell text for what the command's inline program does, if it is in another language."""
    if command.program in _AWKS:
        valued = "-F -v -f -e -i -l --field-separator --assign --file --source --include"
        options = parse_options(command.arguments, valued, stop=0)
        given = dict(word.text.partition("=")[::2] for word in options.values("-v --assign"))
        codes = options.values("-e --source") or options.operands[: not options.has("-f --file")]
        yield from awk_equivalents(joined(codes, "\n").text, given, home)
    elif command.program in ("sed", "gsed"):
        options = parse_options(command.arguments, "-e -f --expression --file")
        for script in options.values("-e --expression") or options.operands[:1]:
            for letter, text in _SED_COMMAND.findall(script.text):
                word = text if letter == "e" else shlex.quote(text)
                yield Equivalent(_SED_DOES[letter.lower()].format(word), guessed=True)
    elif WINDOWS_SHELLS.fullmatch(command.program):
        yield Equivalent(as_shell_text(command), guessed=True)
    elif command.code:
        language = language_of(command.program).replace("pypy", "python")
        yield from shell_equivalents(command.code.text, language or "python", home)
