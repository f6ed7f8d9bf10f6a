"""The programs that a hook's shell or Python text would start, as far as reading can tell.

Unlike an agent's command line, this text is an admin's and not meant to mislead. What matters
here is the idioms by which scripts find their neighbours, such as `$(dirname "$0")`.
"""

import ast
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hooks_registry.disk import Disk
from hooks_registry.shell.launching import launches
from hooks_registry.shell.reading import MAGIC, UNKNOWN, Command, Word

_BASH = Language(tree_sitter_bash.language())
_STARTERS = re.compile(
    r"(.*\.)?(Popen|check_call|check_output|get(status)?output|create_subprocess_\w+)"
    r"|(subprocess\.|sp\.)?(run|call)|(os\.)?(system|popen|exec[lv]\w*|(posix_)?spawn\w*)"
)


@dataclass(frozen=True)
class Start:
    words: list[str | None]
    """None for a word that is known only when the hook runs."""
    cwd: str | None
    heredoc: str | None = None
    assigned: tuple[str, str | None] | None = None
    """A variable's name and value, where it sets one and starts nothing."""

    def wrapped(self) -> Iterator["Start"]:
        """What it starts in turn, if it is a wrapper such as `timeout`, `xargs` or `find`."""
        words = tuple(Word(UNKNOWN if word is None else word) for word in self.words)
        for launch in launches(Command(words, self.cwd or UNKNOWN, Disk())):
            cwd = absolute(_plain(launch.folder), self.cwd) if launch.folder else self.cwd
            for assignment in launch.assignments:
                name, _, value = assignment.text.partition("=")
                yield Start([], cwd, assigned=(name, _plain(Word(value))))
            lost = launch.remote or "-execdir" in self.words
            yield Start([*map(_plain, launch.words)], None if lost else cwd, self.heredoc)


def _plain(word: Word) -> str | None:
    return word.text if word.known and not word.pattern else None


class ShellText:
    def __init__(self, variables: dict[str, str], cwd: str | None) -> None:
        self._variables: dict[str, str | None] = {**variables}
        self._cwd = cwd
        self._functions: set[str | None] = set()

    def starts(self, text: str) -> Iterator[Start]:
        root = Parser(_BASH).parse(text.encode()).root_node
        if root.has_error:
            yield Start([None], self._cwd)
        yield from self._walk(root)

    def _walk(self, node: Node) -> Iterator[Start]:
        cwd, name = self._cwd, node.child_by_field_name("name")
        if node.type == "function_definition":
            self._functions.add(_text(name))
        for child in node.children:
            yield from self._walk(child)
        if node.type in ("subshell", "command_substitution"):
            self._cwd = cwd
        elif node.type == "variable_assignment":
            value = node.child_by_field_name("value")
            self._variables[_text(name)] = value and self._value(value)
            yield Start([], self._cwd, assigned=(_text(name), self._variables[_text(name)]))
        elif node.type == "command" and (words := self._words(node)):
            if words[0] in ("cd", "pushd"):
                self._cwd = absolute(words[-1], self._cwd)
            elif words[0] not in self._functions:
                yield Start(words, self._cwd, _heredoc(node))

    def _words(self, command: Node) -> list[str | None]:
        parts = command.children_by_field_name("name") + command.children_by_field_name("argument")
        return [self._value(part) for part in parts]

    def _value(self, node: Node) -> str | None:
        text = _text(node)
        match node.type:
            case "word" if MAGIC.search(text):
                return None
            case "word" | "number":
                return os.path.expanduser(re.sub(r"\\(.)", r"\1", text))
            case "raw_string":
                return text[1:-1]
            case "string":
                return self._quoted(node)
            case "concatenation" | "command_name":
                parts = [self._value(part) for part in node.named_children]
                return None if None in parts else "".join(filter(None, parts))
            case "simple_expansion" | "expansion":
                found = re.fullmatch(r"\$\{?(\w+)(?:\[0\])?(%/\*)?(?::?[-?].*)?\}?", text)
                value = found and self._variables.get(found[1])
                if found and found[1] not in self._variables and ":-" in text:
                    return self._value(node.named_children[-1])
                return os.path.dirname(value) if found and found[2] and value else value
            case "command_substitution":
                return self._printed(node)
        return None

    def _quoted(self, node: Node) -> str | None:
        raw, done, parts = node.text or b"", 1, []
        for part in node.named_children:
            if part.type != "string_content":
                if (value := self._value(part)) is None:
                    return None
                # The parser counts the spaces before an expansion as part of it.
                spaces = len(_text(part)) - len(_text(part).lstrip())
                parts += [_unescaped(raw[done : part.start_byte - node.start_byte + spaces]), value]
                done = part.end_byte - node.start_byte
        return "".join([*parts, _unescaped(raw[done:-1])])

    def _printed(self, node: Node) -> str | None:
        cwd = self._cwd
        for words in map(self._words, _commands(node)):
            match words:
                case ["cd", *_, folder]:
                    cwd = absolute(folder, cwd)
                case ["pwd", *_]:
                    return cwd
                case ["dirname", *_, str(path)]:
                    return os.path.dirname(path) or "."
                case ["realpath" | "readlink", *_, path]:
                    return absolute(path, cwd)
                case ["git", "rev-parse", "--show-toplevel"]:
                    return self._variables["CLAUDE_PROJECT_DIR"]
                case _:
                    return None
        return None


def absolute(path: str | None, cwd: str | None) -> str | None:
    if path is None or (cwd is None and not os.path.isabs(path)):
        return None
    return os.path.normpath(os.path.join(cwd or "/", path))


def _text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def _unescaped(raw: bytes) -> str:
    return re.sub(r'\\(["$`\\])', r"\1", raw.decode())


def _commands(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        yield from [child] if child.type == "command" else _commands(child)


def _heredoc(command: Node) -> str | None:
    redirects = command.parent.children_by_field_name("redirect") if command.parent else []
    bodies = (part for one in redirects for part in one.children if part.type == "heredoc_body")
    return next(map(_text, bodies), None)


def python_imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Each module that may be imported, after the number of dots before it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield node.level, ".".join(filter(None, [node.module, alias.name]))


def python_starts(tree: ast.AST) -> Iterator[str | list[str | None]]:
    """Shell lines, or lists of words."""
    defined = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Call) or (called := ast.unparse(node.func)) in defined:
            continue
        if called in ("exec", "eval", "__import__"):
            yield [None]
        elif _STARTERS.fullmatch(called):
            given = next(iter([*node.args, *(k.value for k in node.keywords)]), None)
            if isinstance(given, ast.List | ast.Tuple):
                yield [_constant(word) for word in given.elts]
            else:
                yield (given and _constant(given)) or [None]


def _constant(node: ast.expr) -> str | None:
    if ast.unparse(node) == "sys.executable":
        return "python"
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
