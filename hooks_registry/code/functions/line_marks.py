"""Makes a hook's code note the line that it is on, since a time limit leaves no traceback."""

import ast
from collections.abc import Iterable, Iterator
from itertools import accumulate

LINE = "__line__"
"""A dict in the interpreter. Its item 0 is the line that began to run last."""

_Place = tuple[int, int]
_Edit = tuple[_Place, _Place, str]
_Loop = ast.For | ast.While


def marked(code: str, kept: Iterable[ast.stmt], unwanted: Iterable[ast.stmt]) -> str:
    """The code with marks, and without the `unwanted` statements. Every line keeps its number."""
    text = code.encode()  # Columns are counted in bytes.
    starts = [0, 0, *accumulate(map(len, text.splitlines(keepends=True)))]
    edits = [*map(_blank, unwanted), *(edit for one in kept for edit in _marks(one))]
    parts, done = [], 0
    for (line, column), (end_line, end_column), new in sorted(edits):
        parts += [text[done : starts[line] + column], new.encode()]
        done = starts[end_line] + end_column
    return b"".join([*parts, text[done:]]).decode()


def _end(node: ast.stmt | ast.expr) -> _Place:
    return node.end_lineno or 0, node.end_col_offset or 0


def _blank(statement: ast.stmt) -> _Edit:
    first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])
    end = _end(statement)
    return (first, statement.col_offset), end, "(" + "\n" * (end[0] - first) + ")"


def _marks(root: ast.stmt) -> Iterator[_Edit]:
    nodes = list(ast.walk(root))
    fields = {one for node in nodes if isinstance(node, ast.ClassDef) for one in node.body}
    for node in nodes:
        if isinstance(node, ast.If | _Loop):
            head = node.iter if isinstance(node, ast.For) else node.test
            start = (head.lineno, head.col_offset)
            yield start, start, f"({LINE}.update({{0: {node.lineno}}}) or ("
            yield _end(head), _end(head), "))"
        elif isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return):
            start = (node.lineno, node.col_offset)
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if node not in fields and not is_docstring:
                yield start, start, f"{LINE}[0] = {node.lineno}; "


def loops_by_line(body: Iterable[ast.stmt]) -> dict[int, int]:
    """The loop likeliest to be endless: the innermost `while`, else the outermost `for`."""
    loops: dict[int, int] = {}
    for loop in (node for one in body for node in ast.walk(one) if isinstance(node, _Loop)):
        inside = range(loop.lineno, _end(loop)[0] + 1)
        is_while = isinstance(loop, ast.While)
        loops |= {line: loop.lineno for line in inside if is_while or line not in loops}
    return loops
