"""What a hook's Python text imports and starts, as far as reading can tell."""

import ast
import re
import shlex
from collections.abc import Iterator

_STARTERS = re.compile(
    r"(.*\.)?(Popen|check_call|check_output|get(status)?output|create_subprocess_\w+)"
    r"|(subprocess\.|sp\.)?(run|call)|(os\.)?(system|popen|exec[lv]\w*|(posix_)?spawn\w*)"
)
_ANYTHING = '"$known_only_when_it_runs"'


def python_imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Each module that may be imported, after the number of dots before it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield node.level, ".".join(filter(None, [node.module, alias.name]))


def python_starts(tree: ast.AST) -> Iterator[str]:
    """As shell text."""
    defined = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Call) or (called := ast.unparse(node.func)) in defined:
            continue
        if called in ("exec", "eval", "__import__"):
            yield _ANYTHING
        elif _STARTERS.fullmatch(called):
            given = next(iter([*node.args, *(k.value for k in node.keywords)]), None)
            if isinstance(given, ast.List | ast.Tuple):
                words = map(_constant, given.elts)
                yield " ".join(_ANYTHING if word is None else shlex.quote(word) for word in words)
            else:
                yield (given and _constant(given)) or _ANYTHING


def _constant(node: ast.expr) -> str | None:
    if ast.unparse(node) == "sys.executable":
        return "python"
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
