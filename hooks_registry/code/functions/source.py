"""Reads a function hook's code: which function to call, and which statements to leave out."""

import ast
import builtins
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from hooks_registry.code.functions.line_marks import loops_by_line, marked

SDK = "claude_agent_sdk"

_SESSION_NAMES = {"ClaudeSDKClient", "ClaudeAgentOptions", "HookMatcher", "query"}
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Import = ast.Import | ast.ImportFrom


@dataclass(frozen=True)
class CodeProblem:
    """One reason why a hook's code cannot run. `line` counts from 1."""

    line: int
    message: str
    field: Literal["code", "function"] = "code"

    def __str__(self) -> str:
        return f"Line {self.line}: {self.message}" if self.field == "code" else self.message


class UnusableCode(Exception):
    def __init__(self, problem: CodeProblem) -> None:
        super().__init__(str(problem))
        self.problem = problem


@dataclass(frozen=True, eq=False)
class FunctionSource:
    """A hook's code as the interpreter gets it. Its lines keep their numbers."""

    text: str
    loops: Mapping[int, int]
    """For each line in a loop, the line on which that loop begins."""
    function: str
    imports: tuple[tuple[int, str], ...]
    """Each import that must succeed, with its line."""
    sdk_names: tuple[str, ...]
    context_keys: frozenset[str] | None
    """The keys of `context` that the function reads. None if it may read any."""
    undefined: Mapping[str, int]
    """The names that are read and bound nowhere, each with its first line."""

    def reads(self, key: str) -> bool:
        return self.context_keys is None or key in self.context_keys


def tidied(code: str) -> str:
    """The code as it is stored. It may be pasted with an indent, or from a Windows file."""
    code = code.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return textwrap.dedent(code) if code.lstrip("\n").startswith((" ", "\t")) else code


@lru_cache(maxsize=64)
def read_source(code: str, function: str = "") -> FunctionSource:
    """Raises `UnusableCode` for a syntax error, or if it is unclear which function to call."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Such as for "\d" in a plain string.
            body = (tree := ast.parse(code)).body
            # The parser lets some errors pass, such as a `return` outside a function.
            compile(tree, "hook", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    except SyntaxError as error:
        message = f"SyntaxError: {error.msg}"
        raise UnusableCode(CodeProblem(error.lineno or 1, message)) from None
    except (RecursionError, MemoryError, ValueError):
        raise UnusableCode(CodeProblem(1, "The code nests too deeply to be read.")) from None
    unwanted = _session_code(body)
    kept = [statement for statement in body if statement not in unwanted]
    name = _chosen(kept, function)
    unwanted |= _idle_imports(body, kept)
    kept = [statement for statement in kept if statement not in unwanted]
    imports = [node for statement in kept for node in _imports(statement)]
    from_sdk = (
        node
        for statement in kept
        for node in ast.walk(statement)
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(SDK)
    )
    return FunctionSource(
        marked(code, kept, unwanted),
        loops_by_line(kept),
        name,
        tuple((node.lineno, ast.unparse(node)) for node in imports),
        tuple(alias.name for node in from_sdk for alias in node.names),
        _context_keys([statement for statement in kept if name in _defined(statement)][-1]),
        _undefined(kept),
    )


def _is_callback(statement: ast.stmt) -> bool:
    if not isinstance(statement, _Function):
        return False
    taken = statement.args
    named = len(taken.posonlyargs) + len(taken.args)
    return named - len(taken.defaults) <= 3 and (named >= 3 or taken.vararg is not None)


def _chosen(body: list[ast.stmt], wanted: str) -> str:
    callbacks = {s.name: s for s in body if isinstance(s, _Function) and _is_callback(s)}
    functions = [statement for statement in body if isinstance(statement, _Function)]
    if wanted:
        if wanted in callbacks or any(
            wanted in _defined(s) for s in body if isinstance(s, ast.Assign)
        ):
            return wanted
        choice = f" Choose from: {', '.join(callbacks)}." if callbacks else ""
        message = f"The code has no function {wanted}(input_data, tool_use_id, context).{choice}"
        raise UnusableCode(CodeProblem(1, message, "function"))
    helpers = {name for s in functions for name in _used(s)}
    names = [name for name in callbacks if name not in helpers] or list(callbacks)
    if not names:
        message = "Define a function of three arguments: def hook(input_data, tool_use_id, context)"
        raise UnusableCode(CodeProblem(functions[-1].lineno if functions else 1, message))
    if len(names) > 1:
        message = f"Several functions could be the hook. Name one: {', '.join(names)}."
        raise UnusableCode(CodeProblem(callbacks[names[1]].lineno, message, "function"))
    return names[0]


def _running(root: ast.AST) -> Iterator[ast.AST]:
    """The nodes that are evaluated, which annotations are not."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        notes = (getattr(node, "annotation", None), getattr(node, "returns", None))
        pending += [child for child in ast.iter_child_nodes(node) if child not in notes]


def _bound(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.alias():
            return (node.asname or node.name).partition(".")[0]
    return None


def _defined(statement: ast.stmt) -> set[str]:
    nodes = [statement] if _bound(statement) else ast.walk(statement)
    return {name for node in nodes if (name := _bound(node))}


def _used(statement: ast.stmt) -> set[str]:
    """The names that a statement reads and does not bind itself."""
    nodes = list(_running(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name)} - set(map(_bound, nodes))


def _undefined(body: list[ast.stmt]) -> dict[str, int]:
    nodes = [node for statement in body for node in _running(statement)]
    # `except … as name` and a pattern's captures bind a name with no node of its own.
    captured = (getattr(node, field, None) for node in nodes for field in ("name", "rest"))
    bound = {*map(_bound, nodes), *(name for name in captured if isinstance(name, str))}
    if "*" in bound:
        return {}
    found = sorted((node.lineno, node.id) for node in nodes if isinstance(node, ast.Name))
    known = bound | {"__file__", *dir(builtins)}
    return {name: line for line, name in reversed(found) if name not in known}


def _session_code(body: list[ast.stmt]) -> set[ast.stmt]:
    """What a pasted SDK program has for starting its own session, such as `main()`.

    Only a `def` or an assignment passes that on to the statements that use its name.
    """
    own = {name for s in body if not isinstance(s, _Import) for name in _defined(s)}
    users: dict[str, list[ast.stmt]] = {}
    for statement in body:
        for name in () if _is_callback(statement) else _used(statement):
            users.setdefault(name, []).append(statement)
    found: set[ast.stmt] = {
        s for s in body if isinstance(s, ast.If) and _is_main_test(s.test) and not s.orelse
    }
    pending = list(_SESSION_NAMES - own)
    while pending:
        for statement in users.pop(pending.pop(), ()):
            found.add(statement)
            if isinstance(statement, _Function | ast.Assign | ast.AnnAssign):
                pending += _defined(statement)
    return found


def _is_main_test(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
    return False


def _idle_imports(body: list[ast.stmt], kept: list[ast.stmt]) -> set[ast.stmt]:
    """The imports that serve only annotations, or code that is left out."""
    mentioned = {node.id for s in body for node in ast.walk(s) if isinstance(node, ast.Name)}
    needed = {node.id for s in kept for node in _running(s) if isinstance(node, ast.Name)}
    return {
        statement
        for statement in kept
        if isinstance(statement, _Import)
        and (names := _defined(statement)) & mentioned
        and not names & (needed | {"*"})
    }


def _imports(root: ast.stmt) -> Iterator[ast.stmt]:
    pending: list[ast.AST] = [root]
    while pending:
        match node := pending.pop():
            case ast.Import() | ast.ImportFrom():
                yield node
            case ast.If(test=ast.Name("TYPE_CHECKING")):
                pass
            case ast.Try() if any(_catches_imports(one) for one in node.handlers):
                pass
            case _:
                pending += reversed(list(ast.iter_child_nodes(node)))


def _catches_imports(handler: ast.ExceptHandler) -> bool:
    caught = ast.walk(handler.type) if handler.type else ()
    return any(getattr(node, "id", "") in ("ImportError", "ModuleNotFoundError") for node in caught)


def _context_keys(hook: ast.stmt) -> frozenset[str] | None:
    if not isinstance(hook, _Function) or hook.decorator_list or hook.args.vararg:
        return None
    context = [*hook.args.posonlyargs, *hook.args.args][2:3]
    names = {"eval", "exec", "locals", *(argument.arg for argument in context)}
    keys, uses = [], 0
    for node in ast.walk(hook):
        match node:
            case ast.Name(name) if name in names:
                uses += 1
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))) | ast.Call(
                ast.Attribute(ast.Name(name), "get"), [ast.Constant(str(key)), *_]
            ) if name in names:
                keys.append(key)
    return frozenset(keys) if len(keys) == uses else None
