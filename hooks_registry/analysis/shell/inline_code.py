"""Shell text for what a short program in another language starts, deletes, reads or writes."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hooks_registry.analysis.shell.reading import NAME, UNKNOWN

_Token = re.Match[str]

_STRING = r"""'''.*?'''|\"\"\".*?\"\"\"|'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`[^`]*`"""
HOME = (
    r"Path\.home\(\)|(?:require\(.(?:node:)?os.\)\.)?homedir\(\)|env\.HOME|Dir\.home"
    r"|(?:environ|ENV|getenv)\W{1,2}HOME\W{1,2}"
)
_TOKENS = re.compile(
    rf"(?P<home>{HOME})|(?P<string>{_STRING})|#[^\n]*|(?P<name>\w+)|[^ \t]", re.DOTALL
)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SPREAD = _names("execl execlp execv execvp create_subprocess_exec capture2 capture2e capture3")
_ALWAYS_START = _SPREAD | _names(
    "popen Popen check_call check_output getoutput getstatusoutput create_subprocess_shell popen3 "
    "execSync spawnSync execFile execFileSync execa execaSync execaCommand execaCommandSync "
    "shell_exec passthru proc_open system2"
)
_MAY_START = _names("system run call exec execute spawn Command")
"""Databases, regular expressions and agents have methods of these names too."""
_LIBRARIES = (
    "os|subprocess|child_process|shelljs|execa|pexpect|pty|Kernel|Process|Open3|Bun|Deno|invoke"
)
_IS_LIBRARY = re.compile(rf"""['"`]?(node:)?({_LIBRARIES})['"`]?""")
_ALIAS = re.compile(
    rf"""\b(?:{_LIBRARIES}) as (\w+)|\b(\w+)(?: ?= ?(?:await )?(?:require|import)\(| from )"""
    rf"""['"](?:node:)?(?:{_LIBRARIES})['"]"""
)
_IMPORTS_NAMES = re.compile(
    rf"""\bfrom (?:{_LIBRARIES}) import (\([^()]{{0,500}}|[^;\n]{{0,500}})"""
    r"""|\{([^{}]{0,500})\} ?(?:= ?(?:await )?(?:require|import)\(|from ?)"""
    rf"""['"](?:node:)?(?:{_LIBRARIES})['"]"""
)
_RENAMED = re.compile(
    r"\b(\w+) ?= ?[^;\n=]{0,40}promisify\([^;\n]{0,40}\bexec(?:File)?\)(?!\()"
    r"|\b(?:execSync|execFileSync|spawnSync|check_output|check_call|Popen)(?:: ?| as )(\w+)"
)
_STARTS_SOMEHOW = re.compile(r"child_process|subprocess|fabric|invoke|plumbum")
_DELETES = _names(
    "rmtree remove_tree rm_rf rm_r remove_dir removedirs unlink remove rm rmSync rmdirSync "
    "unlinkSync removeSync"
)
_SHELL_LIKE = ("perl", "ruby", "php", "Rscript", "R", "julia")
"""In these, `system`, `exec` and backticks need no import."""
_QUOTE_LIKE = re.compile(r"(?:\bqx|%x)(?:\(([^()]*)\)|\{([^{}]*)\}|/([^/]*)/|\[([^][]*)\])")
_CALLS = re.compile("|".join([*_ALWAYS_START, *_MAY_START, *_DELETES, "`", "qx", "%x", "eval"]))
_CALLED_BY_KEY = re.compile(r"""\[['"](\w+)['"]\]\(""")
_OPTIONAL_CHAIN = re.compile(r"(?<=[\w)])\?(\.(?=\()|(?=\.\w))")
_MAX_ARGUMENT = 60


class Equivalent(NamedTuple):
    text: str
    guessed: bool = False
    """True if the call may be to something else of the same name."""


def shell_equivalents(code: str, language: str, home: str) -> Iterator[Equivalent]:
    """Shell text for calls such as `os.system("…")` and `rmtree("…")`."""
    if not _CALLS.search(code):
        return
    code = _OPTIONAL_CHAIN.sub("", code)
    tokens = list(_TOKENS.finditer(_CALLED_BY_KEY.sub(r".\1(", code)))
    libraries = {name for pair in _ALIAS.findall(code) for name in pair if name}
    imported = set(re.findall(r"\w+|\*", " ".join(map("".join, _IMPORTS_NAMES.findall(code)))))
    has_all = language in _SHELL_LIKE or "*" in imported
    may_start = _STARTS_SOMEHOW.search(code) is not None
    renamed = {name for pair in _RENAMED.findall(code) for name in pair if name}
    values: dict[str, list[_Token]] = {}
    if language in ("perl", "ruby"):
        yield from (Equivalent("".join(found), True) for found in _QUOTE_LIKE.findall(code))
    for place, token in enumerate(tokens):
        name, after = token["name"], tokens[place + 1 : place + _MAX_ARGUMENT]
        if token[0][0] == "`" and token["string"]:
            if language in _SHELL_LIKE or (place and tokens[place - 1][0] == "$"):
                yield Equivalent(_content(token[0]), True)
            continue
        if name and after[1:] and after[0][0] == "=":
            literal = after[1]["string"] or after[1][0] == "["
            values[name] = _first_argument(after[1:]) if literal else []
        if not name or not (_CALLS.fullmatch(name) or name in renamed):
            continue
        if [one[0] for one in after[:2]] == [")", "("]:
            after = after[1:]  # As in promisify(exec)("…").
        owner = _owner(tokens, place)
        if owner == "/":
            continue  # A method of a regular expression.
        is_sure = (
            name in _ALWAYS_START
            or (not owner and (has_all or name in imported or name in renamed))
            or owner in libraries
            or bool(_IS_LIBRARY.fullmatch(owner))
        ) and not (language in _SHELL_LIKE and not owner and name in ("run", "call", "execute"))
        spread = name in _SPREAD or language in ("perl", "ruby") or name == "system2"
        argument = _arguments(after, lists=name not in _DELETES, spread=spread)
        if len(argument) in (1, 2) and argument[0][0] in ("$", argument[-1]["name"]):
            argument = values.get(argument[-1][0], [])
        if name in _DELETES:
            if name != "remove" or owner in ("os", "Deno"):
                yield from _deletion(argument, home)
        elif name == "eval" or (name == "exec" and language == "python" and not owner):
            for inner in (_content(t[0]) for t in argument[:1] if t["string"]):
                yield from shell_equivalents(inner.replace("\\n", "\n"), language, home)
        elif is_sure or (may_start and not (language == "python" and name in ("exec", "execute"))):
            text = _command_text(argument, home, name)
            yield from [Equivalent(text, not is_sure)] if text else []


def _owner(tokens: Sequence[_Token], place: int) -> str:
    """What stands before the dot. For `require("x").call`, that is `"x"`."""
    before = [token[0] for token in tokens[max(place - 5, 0) : place]]
    if before[-2:] in ([":", ":"], ["-", ">"]):
        before = [*before[:-2], "."]
    if before[-1:] != ["."] or not before[1:]:
        return ""
    imports = before[-2] == ")" and before[:1] in (["require"], ["__import__"], ["import_module"])
    return before[-3] if imports else before[-2]


def _arguments(tokens: list[_Token], *, lists: bool, spread: bool) -> list[_Token]:
    """A call's first argument, and with `lists` those that go on with the same command."""
    opened = bool(tokens) and tokens[0][0] == "("
    rest = tokens[opened:]
    if not (opened or (rest and rest[0]["string"])):
        return []
    found = _first_argument(rest, opened)
    while lists and (more := rest[len(found) :])[1:] and more[0][0] == ",":
        is_list = more[1][0] == "[" or [t[0] for t in more[1:4]] == ["{", "args", ":"]
        if not (is_list or (spread and more[1]["string"])):
            break
        found += [more[0], *_first_argument(more[1:], opened)]
    return found


def _first_argument(tokens: Sequence[_Token], opened: bool = False) -> list[_Token]:
    depth = 0
    for place, token in enumerate(tokens):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        ends = token[0] == "," or (token[0] == "\n" and not opened)
        if depth < 0 or token[0] == ";" or (ends and not depth):
            return list(tokens[:place])
    return list(tokens)


def _texts(argument: Sequence[_Token], home: str) -> list[str]:
    return [home if t["home"] else _content(t[0]) for t in argument if t["home"] or t["string"]]


def _deletion(argument: Sequence[_Token], home: str) -> Iterator[Equivalent]:
    # Only a path that starts with a literal is plain.
    first = next((t for t in argument if t["home"] or t["string"] or t[0] in ",/+"), None)
    if first and (first["home"] or first["string"]):
        path = "/".join(_texts(argument, home))
        yield Equivalent(f"rm -r -- {shlex.quote(home + path[1:] if path[:1] == '~' else path)}")


def _command_text(argument: Sequence[_Token], home: str, call: str) -> str:
    texts = _texts(argument, home)
    marks = [token[0] for token in argument]
    if "[" in marks or (texts[1:] and marks[1] == ","):
        # The exec family names the program twice.
        return shlex.join(texts[1:] if call.startswith(("execl", "execv")) else texts)
    is_sum = all(t["string"] or t["home"] or t[0] in ("+", ".") for t in argument)
    return "".join(texts if is_sum else texts[:1])


def _content(literal: str) -> str:
    quote = 3 if literal[:3] in ("'''", '"""') else 1
    text = re.sub(r"""\\(['"\\])""", r"\1", literal[quote:-quote])
    return re.sub(r"\$?\{\w+\}", lambda found: found[0] if "HOME" in found[0] else UNKNOWN, text)


_AWK_TOKENS = re.compile(
    r'"(?:[^"\\\n]|\\.)*"|#[^\n]*|(?:(?<=[~(,!&|{};\n])|^)\s*/(?:[^/\\\n]|\\.){1,200}/'
    r'|ENVIRON\["HOME"\]|\$?\w+|\|\||\|&|>>|[<>=!]=|[^ \t]'
)


def awk_equivalents(code: str, given: dict[str, str], home: str) -> Iterator[Equivalent]:
    """Shell text for awk's `system`, pipes and redirections. `given` holds the `-v` variables."""
    tokens = [*_AWK_TOKENS.findall(code), ";"]
    values = {**given, 'ENVIRON["HOME"]': home, "NR": NAME, "FNR": NAME}

    def text_at(start: int, step: int = 1) -> str:
        """The strings and variables that stand side by side from there."""
        parts = []
        for token in tokens[start : max(start + step * _MAX_ARGUMENT, 0) or None : step]:
            if token[0] == '"':
                parts.append(re.sub(r'\\(["\\/])', r"\1", token[1:-1]).replace("\\n", "\n"))
            elif token == "sprintf" or (token in "()" and not parts):
                continue
            elif re.match(r"\$?\w", token) and token not in ("print", "printf", "while", "if"):
                parts.append(values.get(token, UNKNOWN))
            else:
                break
        text = "".join(parts[::step])
        return re.sub("%[sd]", UNKNOWN, text) if "sprintf" in tokens[start : start + 2] else text

    printing, reading, depth = -1, False, 0
    for place, token in enumerate(tokens[:-1]):
        text = ""
        depth += (token == "(") - (token == ")")
        if token in (";", "\n", "{", "}"):
            printing, reading = -1, False
        elif token in ("print", "printf"):
            printing, depth = place, 0
        elif token == "getline":
            reading = True
        elif token == "=" and tokens[max(place - 4, 0)] == "ARGV":
            text = f"cat -- {shlex.quote(text_at(place + 1))}"
        elif token == "=" and place:
            values[tokens[place - 1]] = text_at(place + 1)[:1000] or UNKNOWN
        elif token == "system":
            text = text_at(place + 1)
        elif token in ("|", "|&") and tokens[place + 1] == "getline":
            text = text_at(place - 1, -1)
        elif token in ("|", "|&") and printing >= 0:
            text = f"echo {shlex.quote(text_at(printing + 1))} | {text_at(place + 1)}"
        elif token == "<" and reading:
            text, reading = f"cat -- {shlex.quote(text_at(place + 1))}", False
        elif token in (">", ">>") and printing >= 0 and not depth:
            text = f"tee {'-a' * (token == '>>')} -- {shlex.quote(text_at(place + 1))}"
        if text:
            yield Equivalent(text, guessed=UNKNOWN in text.rpartition("|")[2].strip()[:1])
