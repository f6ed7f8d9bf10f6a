"""Shells and other interpreters: where their program comes from, and plain calls in it."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from hooks_registry.analysis.shell.arguments import parse_options
from hooks_registry.analysis.shell.outputs import PIPE
from hooks_registry.analysis.shell.reading import UNKNOWN, ShellCommand, Word, joined

SHELLS = frozenset(["sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "fish", "csh", "tcsh"])
SOURCING = ("source", ".")


class Interpreter(NamedTuple):
    inline: str
    """The options whose value is the program."""
    valued: str = ""
    idle: str = "--version --help"
    """The options with which it reads no program."""


_NODE = Interpreter("-e -p --eval --print", "-r --require --import", "-v --version -c --check")
_INTERPRETERS = {
    **dict.fromkeys(["python", "pypy"], Interpreter("-c", "-m -W -X", "-m -V --version")),
    **dict.fromkeys(["node", "nodejs", "bun", "tsx"], _NODE),
    "perl": Interpreter("-e -E", "-I -M", "-v"),
    "ruby": Interpreter("-e", "-I -r", "-v"),
    "php": Interpreter("-r", "-d", "-v -l -S"),
    "lua": Interpreter("-e"),
    "pwsh": Interpreter("-c -Command"),
}
_STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")

_STRING = r"""'''.*?'''|\"\"\".*?\"\"\"|'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`[^`]*`"""
_HOME = r"Path\.home\(\)|homedir\(\)|env\.HOME|Dir\.home|(?:environ|ENV|getenv)\W{1,2}HOME\W{1,2}"
_TOKENS = re.compile(
    rf"(?P<home>{_HOME})|(?P<string>{_STRING})|#[^\n]*|(?P<name>\w+)|[^ \t]", re.DOTALL
)
_STARTS = frozenset(
    ["system", "popen", "Popen", "run", "call", "check_call", "check_output", "getoutput"]
) | {"exec", "execSync", "spawn", "spawnSync", "execFileSync", "shell_exec", "passthru"}
_DELETES = frozenset(
    ["rmtree", "remove_tree", "rm_rf", "rm_r", "remove_dir", "removedirs", "unlink", "remove"]
) | {"rm", "rmSync", "rmdirSync", "unlinkSync"}
_MAX_ARGUMENT = 60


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
    elif interpreter := _INTERPRETERS.get(name.rstrip("0123456789.")):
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


def shell_equivalents(code: str, home: str) -> Iterator[str]:
    """Shell text for calls such as `os.system("…")` and `rmtree("…")` in another language."""
    if not any(name in code for name in _STARTS | _DELETES):
        return
    tokens = list(_TOKENS.finditer(code))
    for place, token in enumerate(tokens):
        name = token["name"]
        if name not in _STARTS and name not in _DELETES:
            continue
        owner = tokens[place - 2][0] if place > 1 and tokens[place - 1][0] == "." else ""
        if name == "remove" and owner != "os":
            continue
        argument = _first_argument(tokens[place + 1 : place + _MAX_ARGUMENT], name in _STARTS)
        texts = [
            home if t["home"] else _content(t[0]) for t in argument if t["home"] or t["string"]
        ]
        if not texts:
            continue
        if name in _DELETES:
            # Only a path that starts with a literal is plain.
            plain = next(t for t in argument if t["home"] or t["string"] or t[0] in ",/+")
            path = "/".join(texts)
            path = home + path[1:] if path.startswith("~") else path
            if plain["home"] or plain["string"]:
                yield f"rm -r -- {shlex.quote(path)}"
        elif any(t[0] == "[" for t in argument):
            yield shlex.join(texts)
        else:
            yield texts[0]


def _first_argument(tokens: list[re.Match[str]], with_list: bool) -> list[re.Match[str]]:
    argument, depth = [], 0
    opened = bool(tokens) and tokens[0][0] == "("
    for place, token in enumerate(tokens[opened:], opened):
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if depth < 0 or token[0] == ";" or (token[0] == "\n" and not opened):
            break
        listed = with_list and tokens[place + 1 :] and tokens[place + 1][0] == "["
        if token[0] == "," and not depth and not listed:
            break
        argument.append(token)
    return argument if opened or (argument and argument[0]["string"]) else []


def _content(literal: str) -> str:
    quote = 3 if literal[:3] in ("'''", '"""') else 1
    text = re.sub(r"""\\(['"\\])""", r"\1", literal[quote:-quote])
    return re.sub(r"\$?\{\w+\}", lambda found: found[0] if "HOME" in found[0] else UNKNOWN, text)
